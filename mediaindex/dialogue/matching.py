"""Conditions on `Line` for a dialogue query or a word list.

`Line.words` holds each folded word at its position, and each stem as `~language~stem`. So one
index serves every language, and a word's stem in one never matches a line in another.
"""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection
from django.db.models import BooleanField, Func, Q, Value

from mediaindex.dialogue.syntax import Term, parse_list_term, parse_query
from mediaindex.models.dialogue import WordList

# The database splits and stems the words, exactly as it does the lines.
_ANALYSE_WORDS_SQL = """
SELECT word,
       phraseto_tsquery('simple', mediaindex_spaced(mediaindex_fold(word)))::text,
       ARRAY(SELECT unnest(mediaindex_stems(word, language, stemmer)) FROM mediaindex_stemmers()
             WHERE %(language)s IN ('', language))
FROM unnest(%(words)s::text[]) AS word
"""


class _Word(NamedTuple):
    phrase: str
    """A `tsquery` of its parts: two for "don't", none for punctuation."""
    stems: list[str]


def match_query(text: str) -> Q:
    return _match_groups(parse_query(text), language="")


def match_word_list(word_list: WordList) -> Q:
    terms = list(map(parse_list_term, word_list.list_terms()))
    return _match_groups([terms], word_list.language) & match_language(word_list)


def match_language(word_list: WordList) -> Q:
    """This also applies to `Subtitles`."""
    return Q(language__in=(word_list.language, "")) if word_list.language else Q()


def _match_groups(groups: Sequence[Sequence[Term]], language: str) -> Q:
    texts = {word for group in groups for term in group for word in term.words}
    with connection.cursor() as cursor:
        cursor.execute(_ANALYSE_WORDS_SQL, {"words": list(texts), "language": language})
        words = {text: _Word(phrase, stems) for text, phrase, stems in cursor.fetchall()}
    alternatives = (
        _join_operands("|", [_format_term(term, words) for term in group]) for group in groups
    )
    if not (tsquery := _join_operands("&", list(alternatives))):
        return Q(pk__in=[])
    template = "(%(expressions)s::tsquery)"
    return Q(
        Func(
            "words",
            Value(tsquery),
            template=template,
            arg_joiner=" @@ ",
            output_field=BooleanField(),
        )
    )


def _format_term(term: Term, words: dict[str, _Word]) -> str:
    phrases = [
        f"{words[text].phrase}:*" if text.endswith("*") else words[text].phrase
        for text in term.words
        if words[text].phrase
    ]
    if term.is_exact or not phrases:
        return _join_operands("<->", phrases)
    (text,), (phrase,) = term.words, phrases
    if text.endswith("*") or " <-> " in phrase:
        return phrase.replace(" <-> ", " & ")
    return _join_operands("|", [phrase, *map(_quote_lexeme, words[text].stems)])


def _join_operands(operator: str, operands: Sequence[str]) -> str:
    return f" {operator} ".join(f"({operand})" for operand in operands if operand)


def _quote_lexeme(lexeme: str) -> str:
    escaped = lexeme.replace("\\", "\\\\").replace("'", "''")
    return f"'{escaped}'"
