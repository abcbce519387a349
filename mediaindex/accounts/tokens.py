"""API tokens. Secrets are long and random, so an unsalted hash is safe to store."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from mediaindex.core.oidc_config import get_token_days
from mediaindex.models import Token, User

_PREFIX = "mi_"  # lets secret scanners recognise a leaked token
_USED_AT_RESOLUTION = timedelta(hours=1)


def create_token(user: User, name: str) -> tuple[Token, str]:
    """Create a token, and return it with its secret. Only the secret's hash is stored."""
    secret = _PREFIX + secrets.token_urlsafe(32)
    return user.tokens.create(name=name, digest=_hash_secret(secret)), secret


def find_token(secret: str) -> Token | None:
    """Return the token for `secret` if its user is active, and update `used_at`."""
    now = timezone.now()
    # Only a sign-in shows that the provider still knows the user.
    is_current = Q(user__issuer="") | Q(user__last_login__gt=now - timedelta(get_token_days()))
    usable = Token.objects.select_related("user").filter(is_current, user__is_active=True)
    token = usable.filter(digest=_hash_secret(secret)).first()
    if token and (not token.used_at or now - token.used_at > _USED_AT_RESOLUTION):
        Token.objects.filter(id=token.id).update(used_at=now)
    return token


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
