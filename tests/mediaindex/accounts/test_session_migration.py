"""A session names its authentication backend by import path, which differs in format 1."""

from importlib import import_module

from django.apps import apps
from django.test import Client


def test_a_session_from_format_1_stays_signed_in(admin_user):
    stale, migrated = Client(), Client()
    stale.force_login(admin_user, backend="mediaindex.signin.SlowingBackend")
    assert stale.get("/account/").status_code == 302

    migrated.force_login(admin_user, backend="mediaindex.signin.SlowingBackend")
    import_module("mediaindex.migrations.0007_standard_names").rename_session_backend(apps, None)
    assert migrated.get("/account/").status_code == 200
