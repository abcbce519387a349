"""The operator pages in Chromium, under concurrent changes, double clicks and network errors."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from mediaindex.accounts import tokens, users
from mediaindex.catalogue import restore_pause
from mediaindex.libraries import manage
from mediaindex.models import Comparison, Job, Location, Movie, Token, Upload
from mediaindex.scoring import registry
from mediaindex.training import promotion
from mediaindex.training.labels import dataset
from mediaindex.webhooks import delivery
from tests.support.movies import add_movie
from tests.support.stored_features import with_positive_fraction
from tests.support.versions import evaluate_on_noise, register_candidate

expect.set_options(timeout=30_000)

LONG_NAME = "a_very_long_name_without_any_break_" * 3


@pytest.fixture
def admin_page(live_server, version, page, admin_client, settings):
    """Yield a page signed in as an admin. Fail on uncaught exceptions."""
    errors, cookie_name = [], settings.SESSION_COOKIE_NAME
    session = {"name": cookie_name, "value": admin_client.cookies[cookie_name].value}
    page.context.add_cookies([session | {"url": live_server.url}])
    page.on("pageerror", errors.append)
    page.open_path = lambda path: page.goto(live_server.url + path)
    yield page
    page.goto("about:blank")
    assert errors == []


def get_button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_toasts_reflect_concurrent_changes(admin_page, tmp_path):
    page, dialog, toast = admin_page, admin_page.get_by_role("dialog"), admin_page.locator("#toast")
    for name in "bc":
        promotion.promote_version(register_candidate(name), "ada", "test")
    page.open_path(reverse("models"))
    get_button(page, "Roll back to b").click()
    promotion.undo_promotion("bob")
    get_button(dialog, "Roll back to b").click()
    expect(toast).to_contain_text("Nothing was rolled back")
    expect(page.get_by_label("Production").get_by_role("link")).to_have_text("b")

    (tmp_path / "share").mkdir()
    manage.create_library(tmp_path / "share")
    restore_pause.pause_activities()
    page.open_path("/libraries/")
    get_button(page, "Settings").click()
    get_button(dialog, "Save").click()
    expect(toast).to_have_text("Nothing was changed.")
    get_button(page, "Resume scans").dblclick()
    expect(toast).to_have_text("Scans are resumed.")
    assert restore_pause.get_paused_activities() == ["webhooks"]

    movie = add_movie("a.mxf", registry.get_production_version(), [{}])
    Job.objects.filter(location__movie=movie).update(state="failed", error="bad", failure="media")
    page.open_path("/queue/")
    page.route("**/api/queue/retry/", lambda route: (route.fetch(), route.continue_()))
    get_button(page, "Retry all").click()  # another user's request arrives first
    expect(toast).to_have_text("There was nothing left to retry.")

    page.route("**/queue/", lambda route: route.abort())
    expect(page.locator("#stale")).to_contain_text("The server is not answering")
    expect(page.locator("[data-status]")).to_be_hidden()
    page.unroute("**/queue/")
    expect(page.locator("[data-status]")).to_be_visible()


def test_secrets_are_created_and_shown_once(admin_page):
    page, dialog = admin_page, admin_page.get_by_role("dialog")
    page.open_path("/account/")
    page.get_by_label("What is the token for?").fill("robot")
    get_button(page, "Create token").dblclick()
    assert tokens.find_token(page.locator("#secret").text_content())
    page.reload()
    assert (Token.objects.count(), page.locator("#secret").count()) == (1, 0)

    page.open_path("/libraries/webhooks/")
    get_button(page, "Add a webhook").click()
    dialog.get_by_label("Address").fill(page.url)
    get_button(dialog, "Add").click()
    expect(dialog).to_contain_text("whsec_")
    get_button(dialog, "Close").click()
    get_button(page, "Add a webhook").click()
    assert "whsec_" not in page.content()


def test_an_upload_succeeds_if_its_last_response_is_lost(admin_page, tmp_path):
    page, dialog = admin_page, admin_page.get_by_role("dialog")
    (tmp_path / "sent.mp4").write_bytes(b"content")

    def drop_response(route):
        route.fetch(post_data=b"content")
        route.abort()

    page.route("**/api/uploads/*/?offset=0", drop_response, times=1)
    page.open_path("/files/")
    get_button(page, "Upload").click()
    dialog.get_by_label("Choose files").set_input_files(tmp_path / "sent.mp4")
    get_button(dialog, "Upload").click()
    expect(dialog).to_contain_text("Queued")
    assert Upload.objects.get().location == Location.objects.get()


def test_a_second_tab_signs_in_and_pages_fit_a_narrow_viewport(
    live_server, version, page, tmp_path
):
    password = users.create_user("ada", "admin")
    tokens.create_token(users.get_user_by_name("ada"), LONG_NAME[:100])
    delivery.create_webhook(f"{live_server.url}/{LONG_NAME}")
    (tmp_path / LONG_NAME).mkdir()
    manage.create_library(tmp_path / LONG_NAME)
    for name in ("a", LONG_NAME):
        add_movie(f"{name}.mxf", version, [{}])
    Movie.objects.filter(title="a").update(title="L’Été indien")
    Job.objects.update(state="failed", error=LONG_NAME, failure="media")
    model = registry.load_version(version)
    Comparison.objects.create(
        version=register_candidate("audio-svm-10"),
        production=version,
        labels_key=dataset.compute_labels_key(),
        figures=(figures := evaluate_on_noise(with_positive_fraction(0.3, model, "b"))),
        production_figures=evaluate_on_noise(model),
        disagreements=[],
        objections=[],
    )

    context = page.context.browser.new_context(viewport={"width": 390, "height": 800})
    tabs = [context.new_page(), context.new_page()]
    for tab in tabs:
        tab.goto(f"{live_server.url}/files/")
    for tab in tabs:
        tab.get_by_label("Username").fill("ada")
        tab.get_by_label("Password").fill(password)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("heading", name="Files")).to_be_visible()
    tab.get_by_label("Title, name or path").fill("ete")
    tab.keyboard.press("Enter")
    expect(tab.locator("tbody tr")).to_have_count(1)
    expect(tab.locator("tbody tr")).to_contain_text("L’Été indien")

    names = ("files", "queue", "libraries", "webhooks", "models", "concepts", "account")
    for path in (*map(reverse, names), reverse("version", args=["audio-svm-10"])):
        tab.goto(live_server.url + path)
        assert tab.evaluate("document.documentElement.scrollWidth") == 390, path

    for threshold in ("0.3", "0.5"):
        tab.get_by_label("Threshold").fill(threshold)
    recall = figures["violence"]["frames"]["recall"]
    expect(tab.get_by_role("row", name="Recall by frame")).to_contain_text(f"{recall:.3f}")
    expect(tab.locator("#picker output")).to_contain_text(f"recall {recall:.3f}")
