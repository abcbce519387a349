"""Single sign-on, in a browser, against an OpenID provider on loopback."""

from datetime import timedelta
from operator import attrgetter

import pytest
import requests
from authlib.oauth2 import OAuth2Request
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.utils import timezone
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from mediaindex.accounts import oidc, tokens, users
from mediaindex.core.errors import SetupError
from mediaindex.core.oidc_config import get_oidc_config
from mediaindex.models import User

VARIABLES = {
    "CLIENT_ID": "mediaindex",
    "CLIENT_SECRET": "client-secret",
    "REVIEWER_GROUPS": "compliance, legal",
    "VIEWER_GROUPS": "CN=Staff,DC=example;CN=Guests,DC=example",
}


def configure_provider(monkeypatch, issuer):
    for name, value in (VARIABLES | {"ISSUER": issuer}).items():
        monkeypatch.setenv(f"MEDIAINDEX_OIDC_{name}", value)
    return get_oidc_config()


@pytest.fixture
def issuer(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # for the provider
    monkeypatch.setenv("no_proxy", "localhost")
    # The provider reads two attributes that Authlib has moved to `payload`.
    for name in ("redirect_uri", "data"):
        moved = property(attrgetter(f"payload.{name}"))
        monkeypatch.setattr(OAuth2Request, name, moved, raising=False)
    with run_server_in_thread() as server:
        yield configure_provider(monkeypatch, f"http://localhost:{server.server_port}").issuer


def test_groups_decide_the_role_at_each_sign_in(live_server, version, page, issuer, client):
    def sign_in(subject, groups, target="/account/"):
        claims = {"groups": groups, "preferred_username": "ada", "email": "ada@example.org"}
        requests.put(f"{issuer}/users/{subject}", json=claims, timeout=10).raise_for_status()
        page.context.clear_cookies()
        page.goto(f"{live_server.url}/login/?next={target}")
        page.get_by_role("link", name="company account").click()
        page.locator("input[name=sub]").fill(subject)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{live_server.url}/**")

    def get_token_status():
        return client.get(
            "/api/account/", headers={"authorization": f"Bearer {secret}"}
        ).status_code

    # The provider's page links a stylesheet on another host.
    page.route(lambda url: "//localhost:" not in url, lambda route: route.abort())
    users.create_user("ada", "admin", email="ada@example.org")
    sign_in("u1", ["legal", "news"])
    expect(page.get_by_role("heading", name="ada-2")).to_be_visible()
    user = User.objects.get(subject="u1")
    assert (user.role, user.group_names) == ("reviewer", ["legal", "news"])
    assert Session.objects.get().expire_date < timezone.now() + timedelta(hours=12)

    _, secret = tokens.create_token(user, "Script")
    assert get_token_status() == 200
    User.objects.filter(id=user.id).update(last_login=timezone.now() - timedelta(days=8))
    assert get_token_status() == 401
    sign_in("u1", ["CN=Staff,DC=example"], "https://elsewhere.test/")
    assert (User.objects.get(subject="u1").role, get_token_status()) == ("viewer", 200)

    for subject in ("u1", "u2"):
        sign_in(subject, ["former"])
        expect(page.get_by_role("alert")).to_contain_text("in no group")
    assert (User.objects.count(), get_token_status()) == (2, 401)
    assert not any("_auth_user_id" in each.get_decoded() for each in Session.objects.all())


def test_a_forged_callback_and_an_outage_are_refused(db, client, issuer, monkeypatch):
    assert "code_challenge=" in client.get("/login/oidc/")["Location"]
    assert client.get("/login/oidc/callback/?code=1&state=forged").status_code == 403
    configure_provider(monkeypatch, f"{issuer}/other")
    assert client.get("/login/oidc/").status_code == 503
    monkeypatch.delenv("MEDIAINDEX_OIDC_ISSUER")
    assert client.get("/login/oidc/").status_code == 404


def test_such_an_account_has_no_password_and_never_replaces_the_local_admin(db, monkeypatch):
    monkeypatch.setenv("MEDIAINDEX_OIDC_ADMIN_GROUPS", "it")
    config = configure_provider(monkeypatch, "https://login.example.org")
    user = oidc.sync_user(config, {"sub": "1", "preferred_username": "Admin", "groups": "it"})
    assert (user.username, user.is_superuser) == ("Admin-2", True)
    assert users.add_first_admin()
    for change in (users.reset_password, lambda name: users.set_role(name, "viewer")):
        with pytest.raises(ValidationError, match="single sign-on"):
            change(user.username)
    with pytest.raises(users.LastAdminError):
        users.set_role("admin", "viewer")
    other = configure_provider(monkeypatch, "https://other.example.org")
    assert oidc.sync_user(other, {"sub": "1", "groups": ["legal"]}) != user
    with pytest.raises(SetupError, match="must look like https"):
        configure_provider(monkeypatch, "http://login.example.org")
