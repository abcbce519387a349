"""Last-admin protection, session invalidation, login throttling, stale forms and HSTS."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.db import connections
from django.db.models import F
from django.test import Client

from mediaindex.accounts import signin, tokens, users
from mediaindex.models import SignInAttempt, User

USERS_URL = "/admin/mediaindex/user/"
NEW_PASSWORD = {"password1": "q7" * 9, "password2": "q7" * 9}


def post_user_form(client, user, **fields):
    form = {"username": user.username, "role": user.role, "is_active": "on"} | fields
    return client.post(f"{USERS_URL}{user.id}/change/", form, follow=True)


def sign_in(client, password, **fields):
    return client.post("/login/", {"username": "ada", "password": password} | fields)


def count_admins():
    admins = User.objects.filter(role="admin", is_active=True)
    return sum(admin.has_usable_password() for admin in admins)


REMOVALS = {
    "role": lambda client, user: post_user_form(client, user, role="viewer"),
    "deactivation": lambda client, user: post_user_form(client, user, is_active=""),
    "deletion": lambda client, user: client.post(
        f"{USERS_URL}{user.id}/delete/", {"post": "yes"}, follow=True
    ),
    "bulk deletion": lambda client, user: client.post(
        USERS_URL,
        {"action": "delete_selected", "_selected_action": user.id, "post": "yes"},
        follow=True,
    ),
    "disabled password": lambda client, user: client.post(
        f"{USERS_URL}{user.id}/password/",
        {"usable_password": "false", "unset-password": "yes"},
        follow=True,
    ),
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_the_admin_site_keeps_the_last_admin(admin_client, admin_user, removal):
    User.objects.create(username="disabled", role="admin", is_active=False)
    assert "no admin would be left" in REMOVALS[removal](admin_client, admin_user).text
    assert count_admins() == 1

    users.create_user("ada", "admin")
    REMOVALS[removal](admin_client, users.get_user_by_name("ada"))
    assert count_admins() == 1


def test_only_one_of_two_concurrent_demotions_succeeds(transactional_db):
    names, barrier = ("ada", "bob"), threading.Barrier(2)
    for name in names:
        users.create_user(name, "admin")

    def try_demotion(name):
        barrier.wait()
        try:
            users.set_role(name, "viewer")
        except ValidationError:
            return False
        finally:
            connections.close_all()
        return True

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(try_demotion, names)) == [False, True]
    assert count_admins() == 1


def test_a_stale_user_form_does_not_enable_a_disabled_account(admin_client):
    users.create_user("ada")
    user = users.get_user_by_name("ada")
    form = admin_client.get(f"{USERS_URL}{user.id}/change/").context["adminform"].form
    revision = form["revision"].value()
    post_user_form(admin_client, user, is_active="", revision=revision)
    assert "Nothing was saved" in post_user_form(admin_client, user, revision=revision).text
    assert not users.get_user_by_name("ada").is_active


@pytest.mark.parametrize("is_disabled_by_form", [True, False])
def test_enabling_an_account_restores_no_session_or_token(admin_client, is_disabled_by_form):
    client = Client()
    sign_in(client, users.create_user("ada"))
    user = users.get_user_by_name("ada")
    _, secret = tokens.create_token(user, "robot")
    if is_disabled_by_form:
        post_user_form(admin_client, user, is_active="")
    else:
        User.objects.filter(id=user.id).update(is_active=False)
    post_user_form(admin_client, user)

    assert users.get_user_by_name("ada").is_active
    assert (client.get("/api/account/").status_code, tokens.find_token(secret)) == (401, None)
    assert admin_client.get("/api/account/").status_code == 200


@pytest.fixture
def throttled_user(db):
    users.create_user("ada")
    for _ in range(signin.ACCOUNT_AND_ADDRESS_LIMIT):
        sign_in(Client(), "wrong")
    return users.get_user_by_name("ada")


def test_an_admin_password_reset_clears_the_throttle(throttled_user, admin_client):
    admin_client.post(f"{USERS_URL}{throttled_user.id}/password/", NEW_PASSWORD)
    assert sign_in(Client(), NEW_PASSWORD["password1"]).status_code == 302


def test_a_clock_step_does_not_lengthen_the_delay(throttled_user):
    SignInAttempt.objects.update(created_at=F("created_at") + timedelta(hours=3))
    assert "Try again in 5 s" in sign_in(Client(), "wrong").text
    SignInAttempt.objects.update(created_at=F("created_at") - timedelta(seconds=5))
    assert "Too many" not in sign_in(Client(), "wrong").text


@pytest.mark.parametrize(
    ("next_url", "expected_url"), [("/files/", "/files/"), ("https://other.test/", "/")]
)
def test_a_stale_csrf_token_redirects_only_on_the_login_form(db, next_url, expected_url):
    client, password = Client(enforce_csrf_checks=True), users.create_user("ada")
    stale = {"csrfmiddlewaretoken": str(client.get("/login/").context["csrf_token"])}
    sign_in(client, password, **stale)
    assert sign_in(client, password, next=next_url, **stale).url == expected_url

    response = client.post("/password/", stale)
    assert (response.status_code, "This form has expired" in response.text) == (403, True)
