"""User management. Passwords are generated, so none is weak or stored in shell history."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth import SESSION_KEY, authenticate
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from mediaindex.core import locks
from mediaindex.core.revisions import check_revision, compute_revision
from mediaindex.core.text import to_printable
from mediaindex.models import Role, User

FIRST_ADMIN = "admin"
MANAGED_FIELDS = ("first_name", "last_name", "role", "is_active")
# The provider sets these at each sign-in, or stands in for them.
_PROVIDER_FIELDS = {"role", "group_names", "password"}


class LastAdminError(ValidationError):
    def __init__(self) -> None:
        super().__init__(
            "Nothing was changed: no admin would be left who can sign in. "
            "Make another account an admin first."
        )


def create_user(name: str, role: str = Role.VIEWER, **fields: Any) -> str:
    """Create an account and return its password."""
    if not name.isprintable():
        raise ValidationError("A name can hold only letters, digits and @ . + - _")
    user = User(username=name, role=role, **fields)
    password = _set_new_password(user)
    user.group_names = clean_group_names(user.group_names)
    user.full_clean()
    user.save()
    return password


def get_user_by_name(name: str) -> User:
    user = User.objects.filter(username=name).first() if name.isprintable() else None
    if user is None:
        raise ValidationError("There is no such user.")
    return user


def reset_password(name: str) -> str:
    """Set and return a new password, activate the account and invalidate its sessions."""
    user = get_user_by_name(name)
    password = _set_new_password(user)
    user.is_active = True
    save_user(user, ["password", "is_active"])
    return password


def update_password(request: HttpRequest, user: User, old_password: str, new_password: str) -> None:
    confirm_password(request, user, old_password)
    validate_password(new_password, user)
    user.set_password(new_password)
    save_user(user, ["password"])


def confirm_password(request: HttpRequest, user: User, password: str) -> None:
    """Check `password` through the throttled backend, to rate-limit a hijacked session too."""
    if not authenticate(request, username=user.username, password=password):
        raise ValidationError("Your old password is wrong.")


def set_role(name: str, role: str) -> None:
    user = get_user_by_name(name)
    user.role = role
    save_user(user, ["role"])


def set_groups(name: str, group_names: list[str]) -> None:
    user = get_user_by_name(name)
    user.group_names = group_names
    save_user(user, ["group_names"])


def clean_group_names(names: Iterable[str]) -> list[str]:
    return sorted({to_printable(name).strip() for name in names} - {""})


def get_revision(user: User) -> str:
    return compute_revision(
        *(str(getattr(user, name)) for name in MANAGED_FIELDS), *user.group_names
    )


@transaction.atomic
def update_user(user: User, revision: str, **fields: object) -> User:
    """Set `group_names` or any of `MANAGED_FIELDS`. A stale `revision` is a `ConflictError`."""
    locks.acquire_transaction_lock(locks.Lock.ADMINS)
    user.refresh_from_db()
    check_revision(get_revision(user), revision, f"the account {user}")
    for name, value in fields.items():
        setattr(user, name, value)
    save_user(user, fields)
    return user


def save_user(user: User, changed_fields: Iterable[str]) -> None:
    """Save only `changed_fields`, so that a concurrent change to another field survives."""
    fields = set(changed_fields)
    if user.issuer and fields & _PROVIDER_FIELDS:
        raise ValidationError(
            f"{user} uses single sign-on, so the provider has the password, role and groups."
        )
    user.group_names = clean_group_names(user.group_names)
    if "role" in fields:
        fields |= {"is_staff", "is_superuser"}
    with require_remaining_admin():
        was_active = User.objects.filter(id=user.id, is_active=True).exists()
        user.save(update_fields=fields)
        # Also on activation: an account may have been deactivated without revoking them.
        if "is_active" in fields and user.is_active != was_active:
            revoke_credentials(user)


@contextmanager
def require_remaining_admin() -> Iterator[None]:
    """Roll back and raise `LastAdminError` if the block leaves no admin who can log in."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).exclude(
        password__startswith=UNUSABLE_PASSWORD_PREFIX
    )
    with transaction.atomic():
        locks.acquire_transaction_lock(locks.Lock.ADMINS)
        had_admin = admins.exists()
        yield
        if had_admin and not admins.exists():
            raise LastAdminError


def revoke_credentials(user: User) -> None:
    user.tokens.all().delete()
    sessions = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    keys = [
        session.pk for session in sessions if session.get_decoded().get(SESSION_KEY) == str(user.pk)
    ]
    Session.objects.filter(pk__in=keys).delete()


@transaction.atomic
def add_first_admin() -> str | None:
    """Return the password of a new admin account, or None if none was needed."""
    locks.acquire_transaction_lock(locks.Lock.FIRST_ADMIN)
    if (
        User.objects.filter(role=Role.ADMIN, issuer="") | User.objects.filter(username=FIRST_ADMIN)
    ).exists():
        return None
    return create_user(FIRST_ADMIN, Role.ADMIN)


def _set_new_password(user: User) -> str:
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    user.set_password(password)
    return password
