"""The review panel in Chromium, under concurrent edits and slow or dropped connections."""

import pytest
from playwright.sync_api import expect

from mediaindex.review import decisions
from tests.support.movies import add_movie

FIGHT = {"violence": 0.9, "fights": 0.8, "gore": 0.6}
SHOTS = [{}, FIGHT, {}, FIGHT, {}, FIGHT, {}, {}]
SAVES = ("**/decide/", "**/scenes/")


class ReviewPanelDriver:
    """Drives the page of a movie with scenes at 2, 6 and 10 s, and edits them as another user."""

    def __init__(self, browser_session, movie, other_user):
        self.browser_session, self.page = browser_session, browser_session.page
        self.movie, self.other_user = movie, other_user
        self.note = self.page.locator("#note")
        self.conflict = self.page.locator("#conflict")
        self.paused_routes = []
        self.page.route("**/*.mp4*", lambda route: route.fulfill(status=409, json={"detail": "-"}))
        self.page.on("dialog", lambda dialog: dialog.accept())

    def open(self, time_s=2):
        self.browser_session.open_path(f"/films/{self.movie.id}/?t={time_s}")
        expect(self.page.locator(".row-scenes > div").first).to_be_visible()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def append_note(self, text):
        self.browser_session.press("t")
        self.note.press("End")
        self.page.keyboard.type(text)

    def submit_as_other_user(self, time_s, **edits):
        scene = self.movie.scenes.get(start_s=time_s)
        decisions.save_decision(scene, scene.revision, self.other_user, **edits)

    def set_save_handler(self, handler):
        for pattern in SAVES:
            self.page.route(pattern, handler)

    def pause_saves(self):
        def queue_route(route):
            self.paused_routes.append(route)

        self.set_save_handler(queue_route)

    def resume_saves(self):
        self.browser_session.wait_until(lambda: len(self.paused_routes), 1)
        self.set_save_handler(lambda route: route.continue_())
        self.paused_routes.pop().continue_()

    def expect_stored(self, *expected):
        """Wait until the active decisions equal `expected`: (start_s, verdict, note, username)s."""
        active = self.movie.decisions.filter(stands=True).order_by("start_s")
        rows = active.values_list("start_s", "verdict", "note", "reviewer__username")
        expect(self.page.locator("#scenes")).not_to_contain_text("Saving")
        self.browser_session.wait_until(lambda: tuple(rows.all()), expected)


@pytest.fixture
def panel(browser_session, version, admin_user):
    return ReviewPanelDriver(browser_session, add_movie("a.mxf", version, SHOTS), admin_user)


def test_a_conflict_cancels_the_queue_and_shows_both_versions(panel, browser_session):
    page = panel.page
    panel.submit_as_other_user(2, verdict="confirmed")
    panel.open()
    panel.submit_as_other_user(2, verdict="acceptable", note="Theirs")
    panel.pause_saves()
    panel.append_note("Mine")
    panel.click("Not violent")
    browser_session.press("ArrowDown", "c", "f")
    browser_session.wait_until(lambda: page.evaluate("document.fullscreenElement?.id"), "player")
    panel.resume_saves()

    expect(page.get_by_label("Stored version")).to_contain_text("Violent but acceptable")
    expect(page.get_by_label("Stored note")).to_have_value("Theirs")
    expect(page.get_by_label("Your version")).to_contain_text("Not violent")
    expect(page.get_by_label("Your note")).to_have_value("Mine")
    browser_session.press("Escape", "Escape", "x", "Enter", "Space")
    expect(panel.conflict).to_be_visible()
    panel.expect_stored((2, "acceptable", "Theirs", "admin"))

    page.get_by_label("Your note").fill("Theirs and mine")
    panel.click("Replace it with mine")
    panel.expect_stored((2, "rejected", "Theirs and mine", "ada"))
    expect(page.locator("#failure")).to_contain_text("changes to 1 scene are not saved")
    panel.click("Save now")
    panel.expect_stored((2, "rejected", "Theirs and mine", "ada"), (6, "confirmed", "", "ada"))


def test_the_history_shows_notes_and_loads_earlier_pages(panel):
    for index in range(55):
        panel.submit_as_other_user(2, verdict="confirmed", note=f"Note {index}")
    panel.open()
    panel.page.get_by_text("History").click()
    panel.click("Show earlier changes")
    expected = [f"Note {index}" for index in reversed(range(55))]
    expect(panel.page.locator("#history ins")).to_have_text(expected)
    expect(panel.page.get_by_text("Show earlier changes")).to_be_hidden()


def test_a_note_draft_stays_bound_to_its_scene(panel, browser_session):
    page = panel.page
    for time_s in (2, 6):
        panel.submit_as_other_user(time_s, verdict="confirmed", note=f"At {time_s}")
    panel.open()
    panel.append_note(", oops")
    page.get_by_role("button", name="Discard").dblclick()
    expect(panel.note).to_have_value("At 2")
    browser_session.press("Escape")
    panel.expect_stored((2, "confirmed", "At 2", "admin"), (6, "confirmed", "At 6", "admin"))

    panel.append_note(", a blow")
    page.locator(".row-scenes > div").nth(1).click()
    expect(panel.note).to_have_value("At 6")
    panel.expect_stored((2, "confirmed", "At 2, a blow", "ada"), (6, "confirmed", "At 6", "admin"))

    browser_session.press("ArrowDown")
    panel.append_note("Merged away")
    panel.submit_as_other_user(6, end_s=12)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#failure")).to_contain_text("Finish the note")
    page.keyboard.type(" meanwhile\n")
    expect(page.get_by_label("Stored version")).to_contain_text("10:00:06:00 – 10:00:12:00")
    expect(page.get_by_label("Your note")).to_have_value("Merged away meanwhile")


def test_new_scenes_and_slow_saves_lose_no_input(panel, browser_session):
    panel.open(time_s=0)
    browser_session.press("n", "t", *"First", "Enter", "n")
    expect(panel.note).to_have_value("First")
    browser_session.press("g", *"10001400", "Enter", "n")
    panel.pause_saves()
    browser_session.press("c", "t", *"Typed during ")
    panel.resume_saves()
    browser_session.expect_toast("Added 10:00:14:00")
    browser_session.press(*"the save", "Enter")
    panel.expect_stored((14, "confirmed", "Typed during the save", "ada"))

    panel.open(time_s=0)
    expect(panel.note).to_have_value("First")
    browser_session.press("a")
    expected = (0, "acceptable", "First", "ada"), (14, "confirmed", "Typed during the save", "ada")
    panel.expect_stored(*expected)


def test_a_double_click_or_key_decides_one_scene_and_confirms_no_suggestion(panel, browser_session):
    page = panel.page
    page.set_viewport_size({"width": 1366, "height": 640})
    page.clock.install()
    panel.open()
    expect(page.locator(".chip.suggested")).to_have_text(["Fights", "Gore"])
    expect(page.locator(".inspector [aria-pressed=true]")).to_have_count(0)
    expect(page.locator("#scenes li").nth(1)).to_be_in_viewport(ratio=1)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 5)

    page.get_by_role("button", name="Violent", exact=True).dblclick()
    panel.expect_stored((2, "confirmed", "", "ada"))
    page.clock.run_for(1000)
    panel.click("Fights")
    expect(page.locator(".chip.ruled-out")).to_have_text(["Gore"])
    browser_session.press("c", "c")
    panel.expect_stored((2, "confirmed", "", "ada"), (6, "confirmed", "", "ada"))
    assert [each.concepts for each in panel.movie.decisions.order_by("id")] == [None, ["fights"]]

    page.set_viewport_size({"width": 360, "height": 700})
    for part in ("", "report/"):
        browser_session.open_path(f"/films/{panel.movie.id}/{part}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_dropped_connection_keeps_drafts_and_reports_the_save_state(panel, browser_session):
    def drop_response(route):
        route.fetch()
        route.abort()

    failure = panel.page.locator("#failure")
    panel.open()
    panel.set_save_handler(lambda route: route.abort())
    browser_session.press("t", *"Kept", "Enter", "c")
    expect(failure).to_contain_text("can’t be reached. Your changes to 1 scene are not saved")
    browser_session.expect_scene_states("Not saved", "To review", "To review")

    panel.set_save_handler(drop_response)
    panel.click("Save now")
    browser_session.expect_scene_states("Violent", "To review", "To review")
    browser_session.press("End", "n", "a")
    browser_session.expect_scene_states(
        "Violent", "To review", "To review", "Violent but acceptable"
    )
    expect(failure).to_be_hidden()
    panel.expect_stored((2, "confirmed", "Kept", "ada"), (15.96, "acceptable", "", "ada"))
