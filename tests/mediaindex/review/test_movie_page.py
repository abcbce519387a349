"""The movie page and the review workflow, in Chromium."""

import re
from fractions import Fraction

import numpy as np
import pytest
from playwright.sync_api import expect

from analysis.core.timecode import Timecode
from mediaindex.review import decisions
from tests.support.masters import add_master
from tests.support.numbered import MPEG2, write_numbered

FIGHT = {"violence": 0.9, "fights": 0.8}
FIRE = {"violence": 0.7, "fire": 0.8}


def write_mxf(directory, rate="25", start="10:00:00:00", seconds=12):
    options = (*MPEG2, "-timecode", start, "-c:a", "pcm_s24le")
    return write_numbered(directory / "a.mxf", round(seconds * Fraction(rate)), *options, rate=rate)


# Expected values are computed by hand. The model flags 2-4 s and 8-10 s. The reviewer starts the
# first scene three frames later, ends it after the frame `last`, and rejects the second.
@pytest.mark.parametrize(
    ("rate", "start", "found", "moved", "last", "event"),
    [
        (
            *("25", "09:59:58:00", ("10:00:00:00", 50), ("10:00:00:03", 53), ("10:00:02:24", 124)),
            "10:00:00:03 10:00:03:00 01:00:00:00 01:00:02:22",
        ),
        (
            "24000/1001",
            *("01:00:00:00", ("01:00:02:00", 48), ("01:00:02:03", 51), ("01:00:04:23", 119)),
            "01:00:02:03 01:00:05:00 01:00:00:00 01:00:02:21",
        ),
        (
            "30000/1001",
            *("00:00:57;28", ("00:00:59;27", 59), ("00:01:00;02", 62), ("00:01:02;29", 149)),
            "00:01:00;02 00:01:03;00 01:00:00;00 01:00:02;28",
        ),
    ],
    ids=["25", "23.976", "29.97 drop-frame"],
)
def test_from_search_to_an_exact_edl(
    browser_session, version, tmp_path, rate, start, found, moved, last, event
):
    page = browser_session.page
    add_master(write_mxf(tmp_path, rate, start), version, {1: FIGHT, 4: FIRE})
    browser_session.open_path("/")
    expect(page.locator(".hit .timecode").first).to_contain_text(found[0])
    expect(page.locator(".hit img").first).to_have_css("filter", re.compile("blur"))
    page.locator(".hit h3 a").first.click()

    browser_session.wait_for_video("v.readyState >= 2 && v.paused")
    expect(page.locator("video")).to_have_css("filter", re.compile("blur"))
    page.get_by_role("button", name="Show picture").click()
    browser_session.expect_frame(*found)
    browser_session.press("ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft")
    browser_session.expect_frame(*moved)
    browser_session.press("i", "l")
    browser_session.wait_for_video("v.currentTime > 4.3 && v.webkitAudioDecodedByteCount > 0")
    browser_session.press("k")
    paused_frame = int(page.get_by_role("slider").get_attribute("aria-valuenow"))
    timecode = Timecode.parse(start, Fraction(rate))
    browser_session.expect_frame(
        timecode.format_frame(timecode.start_frame + paused_frame), paused_frame
    )
    assert page.locator("video").evaluate("v => v.buffered.length") == 1

    browser_session.press("v", "g", *last[0], "Enter")
    browser_session.expect_frame(*last)
    browser_session.press("o", "3", "t", *"Cut", "Enter")
    page.get_by_role("button", name="Confirm", exact=True).click()
    browser_session.press("c")
    browser_session.press_verdict_key("x")
    browser_session.press("s")
    expect(page.get_by_role("dialog")).to_contain_text("Violent: 1 scene, 2.9 s")
    browser_session.press("Enter")
    expect(page.locator("#sign-off-badge")).to_contain_text("Signed off")
    browser_session.expect_scene_states("Violent", "Not violent")

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="EDL (CMX 3600)").click()
    edl = download.value.path().read_text()
    assert re.findall(r"^\d{3} .* C +(.*)$", edl, re.MULTILINE) == [event]
    assert ("FCM: DROP FRAME" in edl) == (";" in start)

    page.get_by_role("link", name="Report").click()
    expect(page.locator(".report")).to_contain_text("Signed off by ada")
    expect(page.locator(".findings li")).to_contain_text(["Strong · Fights Cut"])


def test_timeline_seeking_and_playback_controls(browser_session, version, tmp_path):
    page = browser_session.page
    movie = add_master(write_mxf(tmp_path), version, {1: FIGHT, 4: FIRE})
    browser_session.open_path(f"/films/{movie.id}/?t=0")
    browser_session.expect_frame("10:00:00:00", 0)
    expect(page.locator(".row-filmstrip .blurred img").first).to_have_css(
        "filter", re.compile("blur")
    )

    rows = page.get_by_role("slider")
    width = rows.bounding_box()["width"]
    rows.click(position={"x": width * 170.5 / 300, "y": 5})
    browser_session.expect_frame("10:00:06:20", 170)
    browser_session.press("+", "+")
    rows.click(position={"x": width * (170.5 + 4 * 10) / 300, "y": 5})
    browser_session.expect_frame("10:00:07:05", 180)

    browser_session.press("ArrowDown")
    expect(page.get_by_role("button", name="Show picture")).to_be_visible()
    browser_session.press("p")
    browser_session.expect_frame("10:00:09:24", 249)
    browser_session.press("l", "l")
    browser_session.expect_frame("10:00:11:24", 299)
    browser_session.press("j", "j", "j", "j")
    browser_session.expect_frame("10:00:00:00", 0)
    browser_session.press("v", ".", ".", ".", ",")
    browser_session.expect_frame("10:00:04:00", 100)
    browser_session.press("ArrowUp")
    browser_session.expect_frame("10:00:02:00", 50)


def test_worklist_conflict_add_and_undo(browser_session, version, tmp_path, admin_user):
    page = browser_session.page
    master = write_mxf(tmp_path)
    movie = add_master(master, version, {1: FIGHT, 4: FIRE})
    master.unlink()
    browser_session.open_path("/review/")
    expect(page.locator(".worklist a")).to_be_focused()
    browser_session.press("Enter")
    expect(page.locator("#fault")).to_contain_text("a.mxf can't be played: the file is missing")

    first = movie.scenes.earliest("start_s")
    decisions.save_decision(first, first.revision, admin_user, verdict="acceptable")
    browser_session.press("t", *"Mine", "Enter", "x")
    expect(page.get_by_label("Your note")).to_have_value("Mine")
    page.get_by_role("button", name="Keep this").click()
    browser_session.expect_scene_states("Violent but acceptable", "To review")

    browser_session.press("g", *"10000500", "Enter", "n", "e", "Space", "c")
    browser_session.expect_toast("Added 10:00:05:00–10:00:06:00 as violent")
    assert movie.scenes.get(start_s=5).concepts == ["blood"]
    browser_session.press("u")
    browser_session.expect_scene_states("Violent but acceptable", "To review")
    browser_session.press("s")
    browser_session.expect_toast("1 to go")


def test_audio_only_files_and_still_images_are_displayed(browser_session, version, tmp_path):
    audio_movie = add_master(write_numbered(tmp_path / "a.wav", 100), version)
    browser_session.open_path(f"/films/{audio_movie.id}/?t=3")
    browser_session.press("Space")
    expect(browser_session.page.get_by_label("Timecode", exact=True)).to_have_value("00:00:03:24")
    still = add_master(write_numbered(tmp_path / "a.png", 1, first=77), version)
    browser_session.open_path(f"/films/{still.id}/")
    browser_session.expect_frame("00:00:00:00", 77)


def test_the_page_labels_frames_as_the_exports_do(browser_session):
    rng = np.random.default_rng(0)
    script = """async ([timeline, frames]) => {
        const { Timecode } = await import("/static/mediaindex/movie/timecode.js");
        const timecode = new Timecode(timeline);
        const labels = frames.map((frame) => timecode.format(frame));
        return labels.map((label) => [label, timecode.parse(label)]);
    }"""
    for rate, start in [
        ("25", "23:00:00:00"),
        ("24000/1001", "01:00:00:00"),
        ("30000/1001", "23:09:59;28"),
        ("60000/1001", "00:00:59;58"),
        ("120", "00:00:00:00"),
    ]:
        timecode = Timecode.parse(start, Fraction(rate))
        frames = [*range(4000), *rng.integers(0, 2_000_000, 500).tolist()]
        timeline = vars(timecode) | {"rate": [*timecode.rate.as_integer_ratio()]}
        expected = [
            [timecode.format_frame(timecode.start_frame + frame), frame] for frame in frames
        ]
        assert browser_session.page.evaluate(script, [timeline, frames]) == expected
