"""The syntax of a dialogue query, and of a word list's terms."""

import re
from typing import NamedTuple

_QUOTES = '"“”„«»'
_TOKEN = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)(?:[{_QUOTES}]|$)|([^\s{_QUOTES}]+)")


class Term(NamedTuple):
    words: tuple[str, ...]
    """One that ends in `*` is a prefix."""
    is_exact: bool
    """Whether the words must be adjacent, in order and in this form."""


def parse_query(text: str) -> list[list[Term]]:
    """Return groups of alternatives, which must all match: `a b OR c` is `[[a], [b, c]]`."""
    groups: list[list[Term]] = []
    tokens = _TOKEN.findall(text)
    follows_or = False
    for index, (phrase, word) in enumerate(tokens):
        if word == "OR" and 0 < index < len(tokens) - 1:
            follows_or = True
            continue
        if not follows_or:
            groups.append([])
        groups[-1].append(Term((word,), False) if word else Term(tuple(phrase.split()), True))
        follows_or = False
    return groups


def parse_list_term(text: str) -> Term:
    """Several words are a phrase, with or without quotes."""
    words = tuple(re.sub(f"[{_QUOTES}]", " ", text).split())
    return Term(words, is_exact=words != (text,))
