"""The settings of single sign-on, from environment variables."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from mediaindex.core.config import read_integer
from mediaindex.core.errors import SetupError

_PREFIX = "MEDIAINDEX_OIDC_"
# A user gets the first of these that one of their groups has.
_ROLES = ("admin", "reviewer", "ingester", "viewer")
_ISSUER = re.compile(
    r"(https://[\w.-]+|http://(localhost|127\.0\.0\.1|\[::1\]))(:\d+)?(/[^\s?#]*)?"
)


@dataclass(frozen=True)
class OidcConfig:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str
    groups_claim: str
    groups_by_role: tuple[tuple[str, frozenset[str]], ...]
    session_hours: int

    def find_role(self, groups: Collection[str]) -> str | None:
        return next((role for role, names in self.groups_by_role if names & set(groups)), None)


def get_oidc_config() -> OidcConfig | None:
    """Return None if single sign-on is off."""
    if not (issuer := _read_text("ISSUER")):
        return None
    if not _ISSUER.fullmatch(issuer):
        raise SetupError(f"{_PREFIX}ISSUER must look like https://login.example.org/realms/staff.")
    if not (client_id := _read_text("CLIENT_ID")):
        raise SetupError(f"{_PREFIX}ISSUER is set, so {_PREFIX}CLIENT_ID must be too.")
    groups_by_role = tuple(
        (role, frozenset(split_group_names(_read_text(f"{role.upper()}_GROUPS"))))
        for role in _ROLES
    )
    if not any(names for _, names in groups_by_role):
        raise SetupError(f"No group has a role. Set {_PREFIX}VIEWER_GROUPS, or another role's.")
    scopes = dict.fromkeys(["openid", *(_read_text("SCOPES") or "profile email").split()])
    return OidcConfig(
        issuer,
        client_id,
        _read_text("CLIENT_SECRET"),
        " ".join(scopes),
        _read_text("GROUPS_CLAIM") or "groups",
        groups_by_role,
        read_integer(f"{_PREFIX}SESSION_HOURS", 12, maximum=24 * 366),
    )


def get_token_days() -> int:
    """Return for how long after their last sign-in the tokens of such users work."""
    return read_integer(f"{_PREFIX}TOKEN_DAYS", 7, maximum=366)


def split_group_names(text: str) -> list[str]:
    """Split at semicolons, or at commas unless it has a distinguished name, which holds commas."""
    names = re.split("[;]" if "=" in text else "[,;]", text)
    return list(dict.fromkeys(filter(None, map(str.strip, names))))


def _read_text(name: str) -> str:
    return os.environ.get(_PREFIX + name, "").strip()
