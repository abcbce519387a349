"""Sanitise untrusted text for storage and display."""

import re

# Control characters, and the surrogates that Python uses for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def to_printable(value: object) -> str:
    """Return `value` as one line without control characters, safe for PostgreSQL and terminals."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", re.sub("[\n\t]", " ", str(value)))
