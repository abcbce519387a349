"""Password authentication with exponential backoff, for the pages, the admin and the API."""

import math
from datetime import timedelta
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Max, Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from mediaindex.core import locks
from mediaindex.models import SignInAttempt, User

ATTEMPT_RETENTION = timedelta(hours=24)
MAX_DELAY_S = 15 * 60
# Failed logins allowed before throttling starts. The per-account and per-address limits are high,
# so that an attacker or a user behind the same NAT can't easily lock someone out.
ACCOUNT_AND_ADDRESS_LIMIT, ACCOUNT_LIMIT, ADDRESS_LIMIT = 5, 50, 100
# Stored attempts are keyed with this, so it must not change.
_HMAC_SALT = "mediaindex.signin"


class TooManyAttemptsError(ValidationError):
    """Login is throttled. As a `ValidationError`, it is displayed by Django's forms."""

    CODE = "too_many_attempts"

    def __init__(self, wait_s: int) -> None:
        super().__init__(f"Too many wrong passwords. Try again in {wait_s} s.", self.CODE)
        self.wait_s = wait_s


class ThrottledBackend(ModelBackend):
    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> User | None:
        if not username or not username.isprintable():  # not a valid username
            return None
        account = _hash_username(username)
        address = request.META.get("REMOTE_ADDR", "")[:64] if request else ""
        # After the clock steps back, an attempt dated in the future would lengthen the delay.
        now = timezone.now()
        SignInAttempt.objects.filter(created_at__gt=now).update(created_at=now)
        with transaction.atomic():
            # Serialise attempts per account, or concurrent ones would all pass the check.
            locks.acquire_transaction_lock(locks.Lock.SIGN_IN, int(account[:7], 16))
            if wait_s := _get_delay_s(account, address):
                raise TooManyAttemptsError(wait_s)
            user = super().authenticate(request, username, password)
            if user:
                SignInAttempt.objects.filter(account=account, address=address).delete()
            else:
                now = timezone.now()
                SignInAttempt.objects.filter(created_at__lt=now - ATTEMPT_RETENTION).delete()
                SignInAttempt.objects.create(account=account, address=address, created_at=now)
        return user


class ThrottleResetValidator:
    """Clear an account's failed logins. Django calls `password_changed` after each change."""

    def validate(self, password: str, user: User | None = None) -> None:
        pass

    def get_help_text(self) -> str:
        return "Changing it ends any delay after wrong passwords."

    def password_changed(self, password: str, user: User) -> None:
        SignInAttempt.objects.filter(account=_hash_username(user.username)).delete()


def _hash_username(username: str) -> str:
    """Return an HMAC of `username`, since users sometimes type a password in that field."""
    return salted_hmac(_HMAC_SALT, username, algorithm="sha256").hexdigest()


def _get_delay_s(account: str, address: str) -> int:
    now = timezone.now()
    recent = SignInAttempt.objects.filter(created_at__gt=now - ATTEMPT_RETENTION)
    delays_s = [0.0]
    for condition, limit in (
        (Q(account=account, address=address), ACCOUNT_AND_ADDRESS_LIMIT),
        (Q(account=account), ACCOUNT_LIMIT),
        (Q(address=address), ADDRESS_LIMIT),
    ):
        count, last = (
            recent.filter(condition).aggregate(n=Count("*"), at=Max("created_at")).values()
        )
        if count >= limit:
            delay_s = min(5 * 2 ** (count - limit), MAX_DELAY_S)
            delays_s.append(delay_s - (now - last).total_seconds())
    return math.ceil(max(delays_s))
