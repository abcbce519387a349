"""The account page and the header, in Chromium."""

from playwright.sync_api import expect


def test_a_token_the_theme_and_signing_out(browser_session):
    page = browser_session.page
    page.get_by_label("What is the token for?").fill("Robot")
    browser_session.press("Enter")
    expect(page.locator("#secret")).to_contain_text("mi_")
    page.get_by_label("Switch between light and dark").click()
    page.get_by_label("Revoke Robot").click()
    expect(page.locator("#toast")).to_contain_text("was revoked")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.locator(".account summary").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
