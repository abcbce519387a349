"""The movie page and the report of a broadcast master, in Chromium."""

from playwright.sync_api import expect

from tests.support.broadcast import make_ltc, make_programme, write_tracks
from tests.support.masters import add_master
from tests.support.numbered import MPEG2, write_numbered

# Chromium has no ManagedMediaSource, so its MediaSource is moved to that name, as on an iPhone.
IPHONE_SCRIPT = "window.ManagedMediaSource = window.MediaSource; delete window.MediaSource;"


def test_the_page_and_the_report_list_analysed_and_skipped_tracks(
    browser_session, version, tmp_path
):
    path = write_tracks(tmp_path / "a.mxf", [[make_ltc()], [make_programme()]])
    movie = add_master(path, version)
    for url in (f"/films/{movie.id}/report/", f"/films/{movie.id}/"):
        browser_session.open_path(url)
        expect(browser_session.page.locator("#streams")).to_have_text(
            "Analysed picture track 1; sound track 2. Skipped sound track 1: linear timecode."
        )


def test_a_browser_with_only_managed_media_source_plays(browser_session, version, tmp_path):
    path = write_numbered(tmp_path / "a.mxf", 75, *MPEG2, "-timecode", "10:00:00:00")
    movie = add_master(path, version)
    browser_session.page.add_init_script(IPHONE_SCRIPT)
    browser_session.open_path(f"/films/{movie.id}/?t=2.2")
    browser_session.expect_frame("10:00:02:05", 55)
    browser_session.wait_for_video("!window.MediaSource && v.disableRemotePlayback")
