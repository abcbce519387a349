"""The transcript on the movie page."""

from playwright.sync_api import expect

from analysis.speech import SpokenLine
from mediaindex.dialogue import transcripts
from mediaindex.models import Line
from tests.support.masters import add_master
from tests.support.numbered import MPEG2, write_numbered


def test_the_transcript_follows_seeks_filters_and_is_corrected(
    browser_session, version, threats, tmp_path
):
    path = write_numbered(tmp_path / "a.mxf", 100, *MPEG2, "-timecode", "10:00:00:00")
    movie = add_master(path, version, {})
    lines = [SpokenLine(0.4, 1, "<b>Hello</b>", "en"), SpokenLine(2, 3, "You custards.", "en")]
    transcripts.append_lines(movie, "whisper", lines, 0, None)
    page = browser_session.page
    browser_session.open_path(f"/films/{movie.id}/?t=0.5")
    panel, captions = page.get_by_role("region", name="Transcript"), page.locator("#captions")
    expect(captions).to_have_text("<b>Hello</b>")
    expect(panel).to_contain_text("Transcribed automatically by whisper")

    panel.get_by_role("searchbox").fill("custard")
    expect(panel.get_by_role("listitem")).to_have_count(1)
    panel.get_by_role("button", name="You custards.").click()
    expect(captions).to_have_text("You custards.")
    expect(panel.locator("[aria-current]")).to_contain_text("10:00:02:00")
    panel.get_by_label("Captions").uncheck()
    browser_session.expect_frame("10:00:02:00", 50)
    expect(captions).to_be_empty()

    panel.get_by_role("searchbox").clear()
    panel.get_by_role("listitem").filter(has_text="custards").get_by_text("Correct").click()
    Line.objects.filter(start_s=2).update(text="You mustards.")
    panel.get_by_label("Text of the line").fill("You bastards.")
    browser_session.press("Enter")
    expect(panel.get_by_role("alert")).to_contain_text("changed this line to “You mustards.”")
    expect(panel.get_by_role("button", name="You mustards.")).to_be_visible()
    browser_session.press("Enter")
    expect(panel.locator("[aria-current]")).to_contain_text("Threats · Corrected by ada")
    expect(page.locator("[data-word-list=threats] > div")).to_have_attribute(
        "title", "You bastards."
    )
    with page.expect_download() as download:
        panel.get_by_label("Download these lines").click()
        panel.get_by_text("SubRip").click()
    assert "00:00:02,000 --> 00:00:03,000\nYou bastards." in download.value.path().read_text()
