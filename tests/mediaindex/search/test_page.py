"""The search page in Chromium: typed filters, history, and slow or dropped connections."""

import pytest
from playwright.sync_api import expect

from analysis.decoding.subtitles import Cue
from mediaindex.catalogue import dialogue
from mediaindex.models import Scene, User
from mediaindex.review import decisions
from tests.support.movies import add_movie

FIGHT = {"violence": 0.9, "fights": 0.8}


@pytest.fixture
def base_url(browser_session, version):
    """Return the server's URL. Movie "long" has 60 scenes; "short" has one, then dialogue."""
    add_movie("long.mxf", version, [FIGHT, {}] * 60)
    short = add_movie("short.mxf", version, [FIGHT, {}])
    dialogue.store_cues(short.subtitles.create(), [Cue(2.5, 3, "Good morning")])
    browser_session.page.set_viewport_size({"width": 1366, "height": 640})
    browser_session.open_path("/")
    return browser_session.base_url


def click_link(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_links_keep_typed_filters_and_report_omitted_matches(page, base_url):
    heading, dialogue_input = (
        page.locator(".toolbar h2"),
        page.get_by_label("Words in the dialogue"),
    )
    click_link(page, "Segments")
    dialogue_input.fill("morning")
    dialogue_input.press("Enter")
    expect(page.locator(".hit q")).to_have_text("Good morning")
    click_link(page, "Segments")
    expect(page.locator(".omission")).to_contain_text("1 shot matches")
    click_link(page, "Show them")
    expect(page.locator(".hit q")).to_have_text("Good morning")

    dialogue_input.fill("")
    page.get_by_label("Title").fill("short")
    click_link(page, "Films")
    expect(heading).to_have_text("1 film")
    expect(page).to_have_url(f"{base_url}/?title=short&unit=film")

    page.get_by_label("Title").fill("long")
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        click_link(page, "Spreadsheet (CSV)")
    assert '"long"' in download.value.path().read_text()

    scene = Scene.objects.get(movie__title="long", start_s=0)
    decisions.save_decision(scene, 1, User.objects.get(), verdict="rejected")
    click_link(page, "Segments")
    expect(heading).to_contain_text("59 segments")
    click_link(page, "Show them")
    expect(heading).to_contain_text("60 segments")
    expect(page.get_by_label("All", exact=True)).to_be_checked()


def test_back_restores_the_filters_and_the_position(page, base_url):
    hits, title = page.locator(".hit"), page.get_by_label("Title")
    click_link(page, "Show more")
    expect(hits).to_have_count(61)
    hits.nth(55).locator("h3 a").click()
    page.wait_for_url("**/films/**")
    page.go_back()
    expect(hits.nth(55)).to_be_in_viewport()

    page.evaluate("location.hash = 'results'")
    title.fill("short")
    title.press("Enter")
    expect(hits).to_have_count(1)
    page.go_back()
    expect(title).to_have_value("")
    expect(hits.first).to_contain_text("long")


def test_a_slow_or_dropped_connection_loses_no_filter(page, base_url):
    title, delayed_routes = page.get_by_label("Title"), []

    def queue_route(route):
        delayed_routes.append(route)

    page.route(f"{base_url}/?*", queue_route)
    with page.expect_request(f"{base_url}/?*"):
        click_link(page, "Shots")
    title.press_sequentially("sho")
    delayed_routes.pop().continue_()
    expect(page.locator(".toolbar h2")).to_contain_text("122 shots")
    title.press_sequentially("rt")

    page.route(f"{base_url}/?*", lambda route: route.abort())
    title.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The server can’t be reached.")
    expect(page.locator(".hit").first).to_be_hidden()
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".toolbar h2")).to_contain_text("2 shots")
    expect(page).to_have_url(f"{base_url}/?unit=shot&title=short")

    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_text("Export").click()
    assert page.locator(".toolbar .menu[open] > div").bounding_box()["x"] >= 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
