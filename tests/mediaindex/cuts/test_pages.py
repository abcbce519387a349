"""From assignment through triage, second pass and sign-off to a cut and a clip, in Chromium."""

import io
from fractions import Fraction

import numpy as np
import opentimelineio as otio
import pytest
from PIL import Image
from playwright.sync_api import expect

from mediaindex.models import Clip, Movie
from tests.support.compliance import review_movie
from tests.support.exports import parse_csv_rows, run_export
from tests.support.masters import add_master
from tests.support.numbered import MPEG2, read_frame_number, write_numbered

FIGHT = {"violence": 0.9}
RATE = Fraction(24000, 1001)
# Steps through the player with its keys, and returns a PNG with one row of each painted frame.
READ_EVERY_FRAME = """async (video, rate) => {
  const height = Math.round(video.duration * rate);
  const canvas = Object.assign(document.createElement("canvas"), { width: 320, height });
  const waitForPaint = () =>
    new Promise((resolve) => video.requestVideoFrameCallback((_, frame) => resolve(frame)));
  for (let index = 0; index < height; index++) {
    const key = index ? "ArrowRight" : "Home";
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    while (Math.round((await waitForPaint()).mediaTime * rate) !== index);
    canvas.getContext("2d").drawImage(video, 0, 60, 320, 1, 0, index, 320, 1);
  }
  const blob = await new Promise((resolve) => canvas.toBlob(resolve));
  return [...new Uint8Array(await blob.arrayBuffer())];
}"""


def test_a_reviewer_takes_films_from_assignment_to_the_sheet(
    browser_session, ratings, version, tmp_path
):
    page = browser_session.page
    add_master(write_numbered(tmp_path / "a.mp4", 100), version, {0: FIGHT})
    add_master(write_numbered(tmp_path / "b.mp4", 50, first=200), version, {0: {"violence": 0.6}})
    browser_session.open_path("/catalogue/")
    page.get_by_label("Title", exact=True).first.fill("Alpha")
    Movie.objects.filter(title="a").update(year=1968)
    browser_session.press("Enter")
    browser_session.expect_toast("Someone changed a")
    browser_session.press("Enter")
    browser_session.expect_toast("Saved Alpha")
    page.get_by_role("button", name="Assign all 2").click()
    page.get_by_role("dialog").get_by_label("Reviewer").select_option("ada")
    page.get_by_role("dialog").get_by_role("button", name="Assign").click()
    browser_session.expect_toast("Assigned 2 films")

    browser_session.open_path("/review/triage/?assignee=ada")
    expect(page.locator(".tile")).to_have_count(2)
    browser_session.press("s")
    browser_session.expect_toast("Left out 2 scenes")
    browser_session.press("p")
    expect(page.locator(".tile.seen")).to_have_count(2)
    browser_session.press("s", "x")
    expect(page.get_by_text("No scene is waiting")).to_be_visible()
    browser_session.press("u")
    browser_session.expect_toast("Undid the verdict on 2 scenes")
    page.locator(".tile label").first.click()
    browser_session.press("x")
    browser_session.expect_toast("Not violent: 1 scene")
    page.locator(".tile label").first.click()
    browser_session.press("2")
    expect(page.get_by_text("No scene is waiting")).to_be_visible()

    browser_session.open_path("/review/next/")
    browser_session.press("s")
    page.get_by_role("button", name="Take a second pass").click()
    browser_session.wait_for_video("v.paused && v.currentTime > 3.9")
    browser_session.press("d")
    browser_session.expect_toast("second pass is complete")
    browser_session.press("s")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Not All ages: moderate violence at 00:00:00:00.")
    dialog.get_by_label("16").check()
    dialog.get_by_label("Why this rating").fill("Frightening")
    browser_session.press("Enter")
    expect(page.locator("#sign-off-badge")).to_have_text("Signed off · 16")

    row = parse_csv_rows(run_export("schedule-csv"))[0]
    columns = ("title", "year", "earliest_slot", "advisory", "override_reason")
    expected = ["Alpha", "1968", "22:00", "Contains moderate violence", "Frightening"]
    assert [row[name] for name in columns] == expected


@pytest.mark.usefixtures("ratings")
def test_the_cut_edl_holds_exactly_the_previewed_frames(browser_session, version, tmp_path):
    page, options = browser_session.page, (*MPEG2, "-timecode", "10:00:00:00", "-c:a", "pcm_s24le")
    path = write_numbered(tmp_path / "a.mxf", 144, *options, rate=str(RATE))
    movie = review_movie(add_master(path, version, {1: FIGHT}), "strong")
    browser_session.open_path(f"/films/{movie.id}/cut/")
    page.get_by_label("Target rating").select_option("12")
    page.get_by_label("Handles").fill("1.2")
    page.get_by_label("Snap to").uncheck()
    page.get_by_role("button", name="Propose").click()
    expect(page.locator("#removals")).to_contain_text("10:00:00:19 – 10:00:05:04")
    browser_session.press("v", "g", *"10000410", "Enter", "o", "c")
    browser_session.expect_frame("10:00:04:11", 107)
    browser_session.press("ArrowLeft")
    browser_session.expect_frame("10:00:00:18", 18)
    expect(page.get_by_text("00:00:02.34")).to_be_visible()
    browser_session.press("a")
    browser_session.expect_frame("10:00:05:23", 143)
    strip = bytes(page.locator("video").evaluate(READ_EVERY_FRAME, float(RATE)))
    rows = np.asarray(Image.open(io.BytesIO(strip)).convert("L"))
    previewed = [read_frame_number(row[None]) for row in rows]

    browser_session.press("s")
    browser_session.expect_toast("was saved")
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Cut EDL").click()
    timeline = otio.adapters.read_from_file(download.value.path(), "cmx_3600", rate=24)
    ranges = [clip.source_range for clip in timeline.video_tracks()[0].find_clips()]
    conformed = [
        int(each.start_time.value) - movie.start_frame + offset
        for each in ranges
        for offset in range(int(each.duration.value))
    ]
    assert previewed == conformed == [*range(19), *range(107, 144)]

    page.get_by_role("button", name="Viewing copy").click()
    page.get_by_role("button", name="Render").click()
    expect(page.get_by_role("dialog")).to_contain_text("Waiting for a worker")
    assert Clip.objects.get().duration_s == pytest.approx(56 / RATE)
