"""Sign-in, roles and tokens."""

import base64
import re
from argparse import Namespace
from datetime import timedelta

import pytest
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.db.models import F
from django.test import Client

from mediaindex import urls
from mediaindex.accounts import signin, tokens
from mediaindex.accounts import users as accounts_users
from mediaindex.cli import users
from mediaindex.models import SignInAttempt, Token, User
from tests.support.movies import add_movie

PUBLIC_PATHS = {
    "/login/",
    "/login/oidc/",
    "/login/oidc/callback/",
    "/admin/login/",
    "/healthz",
    "/readyz",
}


def build_basic_header(name, password):
    return {"authorization": f"Basic {base64.b64encode(f'{name}:{password}'.encode()).decode()}"}


def build_bearer_header(secret):
    return {"authorization": f"Bearer {secret}"}


def test_every_private_route_rejects_anonymous_requests(client, version):
    movie = add_movie("a.mxf", version, [{"violence": 0.9}])
    patterns = {pattern for _, pattern, *_ in extract_views_from_urlpatterns(urls.urlpatterns)}
    paths = {re.sub(r"<.*?>", str(movie.id), simplify_regex(each)) for each in patterns}
    assert {f"/api/movies/{movie.id}/playback/{movie.id}.mp4", f"/films/{movie.id}/"} < paths
    for path in paths - PUBLIC_PATHS:
        for response in (client.get(path), client.post(path)):
            is_rejected = response.status_code in (401, 404) or "login/" in response.get(
                "Location", ""
            )
            assert is_rejected, path
    assert client.get("/login/", headers={"host": "elsewhere.test"}).status_code == 400
    assert client.get("/healthz", headers={"host": "10.0.0.7"}).status_code == 200


@pytest.mark.parametrize(
    ("role", "review_status", "admin_status"),
    [("viewer", 403, 302), ("ingester", 403, 302), ("reviewer", 201, 302), ("admin", 201, 200)],
)
def test_role_permissions(client, version, role, review_status, admin_status):
    movie = add_movie("a.mxf", version, [{}])
    accounts_users.create_user("ada", role)
    client.force_login(accounts_users.get_user_by_name("ada"))
    assert ("Sign off" in client.get(f"/films/{movie.id}/").text) == (review_status == 201)
    added = client.post(f"/api/movies/{movie.id}/scenes/", {"start_s": 0, "end_s": 1})
    assert (added.status_code, client.get("/admin/").status_code) == (review_status, admin_status)


def test_session_requests_require_a_csrf_token(admin_user, version):
    movie = add_movie("a.mxf", version, [{}])
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    response = client.post(f"/api/movies/{movie.id}/scenes/", {"start_s": 0, "end_s": 1})
    assert (response.status_code, "CSRF" in response.text) == (403, True)


def test_a_token_is_shown_once_and_can_be_revoked(admin_client, client, admin_user):
    token = admin_client.post("/api/account/tokens/", {"name": "Ingest robot"}).json()
    assert (
        token["secret"] not in str(Token.objects.values()[0]) + admin_client.get("/account/").text
    )
    response = client.get("/api/account/", headers=build_bearer_header(token["secret"]))
    assert response.json() == {"username": "admin", "role": "admin"}
    assert Token.objects.get().used_at

    _, other_secret = tokens.create_token(User.objects.create(username="bob"), "His")
    url = f"/api/account/tokens/{token['id']}/"
    assert client.delete(url, headers=build_bearer_header(other_secret)).status_code == 404
    assert admin_client.delete(url).status_code == 204
    User.objects.filter(username="bob").update(is_active=False)
    for secret in (token["secret"], other_secret, "nonsense"):
        assert client.get("/api/account/", headers=build_bearer_header(secret)).status_code == 401


def test_the_users_command(db, client, capsys):
    def run_users_command(action, name="ada", **options):
        status = users.run_command(Namespace(action=action, name=name, **options))
        return status, dict(line.split(": ") for line in capsys.readouterr().out.splitlines())

    password = run_users_command("add", role="admin")[1]["password"]
    assert (
        client.get("/api/account/", headers=build_basic_header("ada", password)).json()["role"]
        == "admin"
    )
    assert run_users_command("set-role", role="reviewer") == (1, {})  # the last admin
    run_users_command("add", "bob", role="admin")
    run_users_command("set-role", role="reviewer")
    assert not accounts_users.get_user_by_name("ada").is_staff
    response = client.get(
        "/api/account/", headers=build_bearer_header(run_users_command("token")[1]["token"])
    )
    assert response.json()["role"] == "reviewer"
    assert (
        run_users_command("token", "nobody") == run_users_command("add", role="viewer") == (1, {})
    )


def login_via_page(client, password, url="/login/", **options):
    return client.post(url, {"username": "ada", "password": password}, **options)


def login_via_admin(client, password):
    return login_via_page(client, password, "/admin/login/")


def login_via_api(client, password):
    return client.get("/api/account/", headers=build_basic_header("ada", password))


@pytest.mark.parametrize("login", [login_via_page, login_via_admin, login_via_api])
def test_failed_logins_throttle_every_login_method(db, client, login):
    password = accounts_users.create_user("ada", "admin")
    for _ in range(signin.ACCOUNT_AND_ADDRESS_LIMIT):
        assert "Too many" not in login(client, "wrong").text
    for attempt in (login_via_page, login_via_admin, login_via_api):
        assert "Too many wrong passwords" in attempt(client, password).text
    assert (
        login_via_page(client, password).status_code
        == login_via_api(client, password).status_code
        == 429
    )
    assert login_via_page(Client(), password, REMOTE_ADDR="10.0.0.7").status_code == 302

    SignInAttempt.objects.update(created_at=F("created_at") - timedelta(seconds=5))
    login(client, "wrong")
    assert 5 < int(login_via_api(client, password)["Retry-After"]) <= 10
    assert login_via_api(client, accounts_users.reset_password("ada")).status_code == 200


def test_logins_are_throttled_per_account_and_per_address(db, client, monkeypatch):
    monkeypatch.setattr(signin, "ACCOUNT_LIMIT", 3)
    monkeypatch.setattr(signin, "ADDRESS_LIMIT", 3)
    per_account_statuses = [
        login_via_page(client, "x", REMOTE_ADDR=f"10.0.0.{n}").status_code for n in range(4)
    ]
    per_address_statuses = [
        client.get("/api/", headers=build_basic_header(f"u{n}", "x")).status_code for n in range(4)
    ]
    assert (per_account_statuses, per_address_statuses) == (
        [200, 200, 200, 429],
        [401, 401, 401, 429],
    )


def test_changing_a_password(db, client):
    password = accounts_users.create_user("ada")
    login_via_page(client, password)

    def post_password(old, new):
        return client.post("/api/account/password/", {"old_password": old, "new_password": new})

    assert "old password is wrong" in post_password("guess", "a long new one").text
    assert "too short" in post_password(password, "x").text
    assert post_password(password, "a long new one").status_code == 204
    form = {"old_password": "a long new one", "new_password1": "q7" * 9, "new_password2": "q7" * 9}
    assert "Your password was changed" in client.post("/password/", form, follow=True).text
    assert login_via_api(Client(), "q7" * 9).status_code == 200


def test_malformed_requests_get_a_json_error(admin_client, client):
    for body in ("[" * 100_000, '{"name": "' + "x" * 3_000_000 + '"}', "[]", b"\xff"):
        assert (
            admin_client.post("/api/account/tokens/", body, "application/json").status_code == 400
        )
    cursor = base64.b64encode(b"p=x").decode()
    for url in (f"/api/account/tokens/?cursor={cursor}", "/api/nothing/", f"/api/scenes/{9**30}/"):
        response = admin_client.get(url)
        assert (response.status_code, list(response.json())) == (404, ["detail"])
    assert client.get("/api/", headers=build_basic_header("a\0", "x")).status_code == 401
