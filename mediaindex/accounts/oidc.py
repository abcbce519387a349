"""Single sign-on by OpenID Connect. An account is identified by its issuer and subject alone."""

import re
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from mediaindex.accounts import users
from mediaindex.core import locks
from mediaindex.core.oidc_config import OidcConfig
from mediaindex.core.text import to_printable
from mediaindex.models import User

TIMEOUT_S = 10
_MAX_NAME_LENGTH, _MAX_SUBJECT_LENGTH = 140, 255


class SignInRefusedError(Exception):
    """The provider's answer is invalid, or it gives the user no access."""


class ProviderUnavailableError(Exception):
    """The provider can't be reached, or is not configured as expected."""


def redirect_to_provider(
    request: HttpRequest, config: OidcConfig, callback_url: str
) -> HttpResponse:
    return _get_client(config).authorize_redirect(request, callback_url)


def complete_sign_in(request: HttpRequest, config: OidcConfig) -> None:
    """Exchange the code in `request` for the user's claims, and start a session."""
    claims = _fetch_claims(request, config)
    if not (user := sync_user(config, claims)):
        raise SignInRefusedError(
            "Your company account is in no group that may use mediaindex. Ask an admin."
        )
    if not user.is_active:
        raise SignInRefusedError("Your account in mediaindex is disabled.")
    login(request, user, settings.AUTHENTICATION_BACKENDS[0])
    # A date, since a number of seconds would start again at each change of the session.
    request.session.set_expiry(timezone.now() + timedelta(hours=config.session_hours))


@transaction.atomic
def sync_user(config: OidcConfig, claims: Mapping[str, Any]) -> User | None:
    """Create or update the account of `claims`. Return None if no group of it has a role."""
    locks.acquire_transaction_lock(locks.Lock.ADMINS)
    subject, groups = claims["sub"], _read_groups(claims, config.groups_claim)
    user = User.objects.filter(issuer=config.issuer, subject=subject).first()
    if not (role := config.find_role(groups)):
        if user:
            users.revoke_credentials(user)
        return None
    if not user:
        user = User(username=_choose_username(claims), issuer=config.issuer, subject=subject)
        user.set_unusable_password()
    user.role, user.group_names = role, groups
    user.first_name, user.last_name = (
        to_printable(claims.get(name) or "")[:_MAX_NAME_LENGTH]
        for name in ("given_name", "family_name")
    )
    user.save()
    return user


def _fetch_claims(request: HttpRequest, config: OidcConfig) -> dict[str, Any]:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError
    from requests import RequestException

    client = _get_client(config)
    required = {
        "iss": {"essential": True, "value": config.issuer},
        "aud": {"essential": True, "value": config.client_id},
    }
    try:
        token = client.authorize_access_token(request, claims_options=required)
        # Authlib sets `userinfo` from the ID token, once its signature and claims are verified.
        claims = dict(token["userinfo"]) if "id_token" in token and "userinfo" in token else {}
        subject = claims.get("sub")
        if not (
            isinstance(subject, str)
            and subject.isprintable()
            and 0 < len(subject) <= _MAX_SUBJECT_LENGTH
        ):
            raise SignInRefusedError("The provider's answer names no user.")
        if not _read_groups(claims, config.groups_claim) and client.server_metadata.get(
            "userinfo_endpoint"
        ):
            profile = client.userinfo(token=token)
            claims = {**profile, **claims} if profile.get("sub") == subject else claims
    except (AuthlibBaseError, JoseError) as error:
        raise SignInRefusedError(
            f"The sign-in failed ({to_printable(error.error)[:50]})."
        ) from error
    except (RequestException, ValueError) as error:
        raise ProviderUnavailableError(type(error).__name__) from error
    return claims


@cache
def _get_client(config: OidcConfig) -> Any:
    from authlib.integrations.django_client import OAuth  # slow to import
    from requests import RequestException

    client = OAuth().register(
        "oidc",
        client_id=config.client_id,
        client_secret=config.client_secret or None,
        server_metadata_url=f"{config.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": config.scopes,
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_S,
        },
    )
    try:
        metadata = client.load_server_metadata()
    except (RequestException, ValueError, TypeError) as error:
        raise ProviderUnavailableError(type(error).__name__) from error
    if (issuer := metadata.get("issuer")) != config.issuer:
        raise ProviderUnavailableError(f"it calls itself {issuer!r}, and not {config.issuer!r}")
    return client


def _read_groups(claims: Mapping[str, Any], name: str) -> list[str]:
    """`name` is a claim, or a path into one such as `realm_access.roles`."""
    value: Any = claims
    for key in [name] if name in claims else name.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    values = value if isinstance(value, list) else [value]
    return sorted(
        {each for each in values if isinstance(each, str) and each.isprintable() and each}
    )


def _choose_username(claims: Mapping[str, Any]) -> str:
    """Return an unused name. A local account with the same name is someone else."""
    preferred = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    base = re.sub(r"[^\w.@+-]", "-", User.normalize_username(str(preferred)))[:_MAX_NAME_LENGTH]
    names = (f"{base}-{number}" if number > 1 else base for number in count(1))
    return next(
        name
        for name in names
        if name.lower() != users.FIRST_ADMIN
        and not User.objects.filter(username__iexact=name).exists()
    )
