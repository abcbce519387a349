"""Label import, training, promotion and rollback on one installation, by browser and by CLI."""

import json
import re
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import clips
from tests.support.installation import wait_until

TIMEOUT_MS = 90_000
CLIPS_PER_CLASS = 24


def write_audio(path, seed, *, beeps):
    """Write noise, with optional beeps. The test labels beeps as violent; the starter does not."""
    rng, time_s = np.random.default_rng(seed), np.arange(3 * 16_000) / 16_000
    samples = rng.normal(0, rng.uniform(0.005, 0.02), len(time_s))
    if beeps:
        samples += 0.4 * np.sin(rng.uniform(3000, 6000) * time_s) * (time_s % 0.6 < 0.15)
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


class TrainingHarness:
    def __init__(self, installation):
        self.installation, self.media = installation, installation.directory / "films"
        self.labelled = installation.directory / "labelled"
        for seed in range(CLIPS_PER_CLASS):
            write_audio(self.labelled / f"violence/clip{seed}.wav", seed, beeps=True)
            write_audio(self.labelled / f"no violence/clip{seed}.wav", 100 + seed, beeps=False)
        write_audio(self.media / "alarm.wav", 1000, beeps=True)
        write_audio(self.media / "hiss.wav", 1001, beeps=False)
        clips.write_clip(self.media / "testcard.mp4", 1)
        self.server = installation.start("serve", self.media, "--port", 0)
        self.server.wait_for("Finished", 3)
        self.url = re.search(r"http://127\.0\.0\.1:\d+", self.server.output)[0]
        self.password = re.search(r"password: (\S+)", self.server.output)[1]
        self.token = installation.run_checked("users", "token", "admin").split()[-1]

    def call_api(self, path, body=None):
        return json.loads(self.server.request(f"/api/{path}", self.token, body))

    def get_model_names(self):
        return {
            movie["title"]: movie["result"]["model"]
            for movie in self.call_api("movies/")["results"]
        }


@pytest.fixture(scope="module")
def harness(new_installation):
    with new_installation() as installation:
        yield TrainingHarness(installation)


@pytest.fixture
def admin(harness, page):
    errors = []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.set_default_timeout(TIMEOUT_MS)
    page.goto(f"{harness.url}/login/?next=/models/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(harness.password)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{harness.url}/models/")
    yield page
    assert [text for text in errors if "status of 400" not in text] == []


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_text(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=TIMEOUT_MS)


def get_hit_texts(page, harness):
    """Return the text of each hit on the search page."""
    page.goto(harness.url)
    return [" ".join(text.split()) for text in page.locator(".hit").all_inner_texts()]


def test_import_train_promote_and_rollback_in_the_browser(harness, admin):
    click_button(admin, "Train a candidate")
    admin.get_by_label("audio-svm").check()
    click_button(admin, "Train")
    expect_text(admin, "needs at least 5 spans labelled violent")
    before = get_hit_texts(admin, harness)

    admin.goto(f"{harness.url}/models/labels/")
    admin.get_by_role("link", name="Import from the server").click()
    admin.get_by_label("File or folder on the server").fill(str(harness.labelled))
    click_button(admin, "Preview")
    click_button(admin, "Import")
    expect_text(admin, "Imported: 48 labels on 48 films")

    admin.goto(f"{harness.url}/models/")
    click_button(admin, "Train a candidate")
    admin.get_by_label("audio-svm").check()
    click_button(admin, "Train")
    admin.get_by_role("link", name="Compare audio-svm-1").click()
    expect_text(admin, "On 12 completely labelled films that neither version learnt from")
    recall = admin.get_by_role("row", name="Recall by frame").get_by_role("cell")
    expect(recall.nth(1)).to_contain_text("1.000")
    assert admin.locator(".curves .ours polyline").get_attribute("points")
    assert get_hit_texts(admin, harness) == before
    assert harness.get_model_names() == dict.fromkeys(("alarm", "hiss", "testcard"), "fusion-1")

    admin.go_back()
    click_button(admin, "Promote…")
    expect_text(admin, "Films to decode again: 3")
    expect_text(admin, "These concepts will show as not analysed: blood, car chase")
    click_button(admin, "Promote")
    expect_text(admin, "audio-svm-1 is in production.")
    admin.goto(f"{harness.url}/models/")
    expect_text(admin, "The whole catalogue is up to date.")
    after = get_hit_texts(admin, harness)
    assert after != before
    assert [title for title in ("alarm", "hiss", "clip") if title in str(after)] == ["alarm"]

    # A new file gets its handcrafted features in the same decoding pass.
    later = write_audio(harness.installation.directory / "later.wav", 1002, beeps=True)
    harness.installation.run_checked("ingest", "--wait", later)
    assert set(harness.get_model_names().values()) == {"audio-svm-1"}
    assert "later" in str(get_hit_texts(admin, harness))

    admin.goto(f"{harness.url}/models/")
    click_button(admin, "Roll back to fusion-1")
    admin.locator("#confirm .primary").click()
    expect_text(admin, "Rolled back from audio-svm-1")
    expect_text(admin, "The whole catalogue is up to date.")
    assert [hit for hit in get_hit_texts(admin, harness) if "later" not in hit] == before
    assert set(harness.get_model_names().values()) == {"fusion-1"}

    admin.goto(f"{harness.url}/models/versions/audio-svm-1/")
    admin.get_by_label("Threshold").fill("0.7")
    expect_text(admin, "At 0.70")
    click_button(admin, "Save as a new version")
    admin.wait_for_url("**/audio-svm-2/")
    expect_text(admin, "its threshold for violence moved to 0.7")


def test_the_commands_train_cancel_promote_and_exchange(harness):
    installation = harness.installation
    installation.run_checked("labels", "import", harness.labelled)
    assert [row["label_count"] for row in installation.run_json("labels", "list")] == [48]

    training_run = harness.call_api("training/", {"kind": "arf"})
    wait_until(lambda: harness.call_api(f"training/{training_run['id']}/")["status"] == "running")
    installation.run_checked("models", "cancel", training_run["name"])

    (version,) = installation.run_json("train", "--wait")
    assert version["name"] == "fusion-2"
    assert version["metrics"]["films"] == 12
    assert harness.call_api("models/fusion-2/labels/")["label_count"] == 36
    installation.run_checked("models", "promote", "fusion-2", "--reason", "a trial", "--wait")
    stages = {row["name"]: row["stage"] for row in installation.run_json("models", "list")}
    assert (stages["fusion-1"], stages["fusion-2"]) == ("retired", "production")
    assert "arf-1" not in stages
    assert set(harness.get_model_names().values()) == {"fusion-2"}

    file = installation.run_checked("models", "export", "fusion-2", installation.directory).strip()
    assert installation.run_checked("models", "import", file).strip() == "fusion-2"
    installation.run_checked("models", "rollback", "--wait")
    installation.run_checked("verify")

    next((installation.home / "storage/training").rglob("features-*")).write_bytes(b"spoilt")
    assert "missing or damaged" in installation.run("verify").stdout
    installation.run_checked("verify", "--repair")
    installation.run_checked("verify")


def test_a_custom_concept_is_scored_without_decoding(harness, admin):
    (harness.media / "testcard.mp4").unlink()
    admin.goto(f"{harness.url}/models/concepts/new/")
    admin.get_by_label("Name").fill("Test card")
    admin.get_by_label("Descriptions").fill("a television test pattern\ncolour bars")
    click_button(admin, "Preview")
    admin.get_by_label("Example").first.check()
    click_button(admin, "Add to the catalogue")
    admin.wait_for_url("**/models/concepts/")
    wait_until(lambda: not harness.call_api("production/")["behind"])
    admin.get_by_role("link", name="Search", exact=True).last.click()
    expect(admin.locator(".hit").first).to_contain_text("testcard")
