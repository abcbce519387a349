"""Declare and validate the search parameters."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from django import forms
from django.db.models import Value
from django.utils.datastructures import MultiValueDict

from analysis.core.concepts import THRESHOLD, VIOLENCE
from mediaindex.catalogue.embeddings import get_production_encoder
from mediaindex.core.cursor import Cursor
from mediaindex.core.errors import SetupError
from mediaindex.core.text import to_printable
from mediaindex.models import Concept, Movie, Rating, SearchIndexEntry, User, WordList
from mediaindex.models.catalogue import is_hidden
from mediaindex.models.review import SceneState, Severity
from mediaindex.models.search import Unit
from mediaindex.search import scope, similarity
from mediaindex.search.query import (
    ALL_STATES,
    DEFAULT_LIMIT,
    MAX_LIMIT,
    NO_RATING,
    ConceptFilter,
    DetailFilter,
    Query,
)

MAX_TEXT_LENGTH = 500
MAX_CONCEPTS = 32
MIN_SCORE = SearchIndexEntry.FLOOR / SearchIndexEntry.FULL
_UNITS = {unit.label: unit for unit in Unit}
_BOOLEANS = {"yes": True, "no": False}
_RANGES = ("violence", "length", "year")


def split_names(texts: Iterable[str] | None) -> list[str]:
    """Return the distinct lower-case names in repeated or comma-separated values."""
    names = (name.strip().lower() for text in texts or () for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))


class TextField(forms.CharField):
    def __init__(self, help_text: str) -> None:
        super().__init__(required=False, max_length=MAX_TEXT_LENGTH, help_text=help_text)

    def to_python(self, value: Any) -> str:
        return to_printable(super().to_python(value))


class ListField(forms.MultipleChoiceField):
    def __init__(self, help_text: str, **options: Any) -> None:
        super().__init__(required=False, help_text=help_text, **options)

    def to_python(self, value: Any) -> list[str]:
        return split_names(value)

    def validate(self, value: list[str]) -> None:
        known = [name for name, _ in self.choices]  # type: ignore[union-attr, misc]
        if len(value) > MAX_CONCEPTS:
            raise forms.ValidationError(f"Name at most {MAX_CONCEPTS}.")
        for name in map(self.get_name, value):
            if name not in known:
                raise forms.ValidationError(
                    f"“{to_printable(name)}” is not one of {', '.join(known)}."
                )

    def get_name(self, value: str) -> str:
        return value


class ConceptsField(ListField):
    """Each value is NAME or NAME:SCORE."""

    def get_name(self, value: str) -> str:
        return value.partition(":")[0]


class DetailsField(ListField):
    """Each value is COLUMN=VALUE. It keeps its commas and its letter case."""

    def to_python(self, value: Any) -> list[str]:
        return [to_printable(text) for text in value or () if text.strip()]

    def validate(self, value: list[str]) -> None:
        if len(value) > MAX_CONCEPTS or any(len(text) > MAX_TEXT_LENGTH for text in value):
            raise forms.ValidationError(
                f"Give at most {MAX_CONCEPTS}, of at most {MAX_TEXT_LENGTH} characters."
            )


class RatingsField(ListField):
    def validate(self, value: list[str]) -> None:
        if value:  # most searches have none, and need no query for the names
            names = [*Rating.objects.values_list("name", flat=True), NO_RATING]
            self.choices = [(name.lower(), name) for name in names]
        super().validate(value)


class KeywordField(forms.ChoiceField):
    def __init__(self, words: list[str], help_text: str) -> None:
        error_messages = {"invalid_choice": f"This must be {', '.join(words[:-1])} or {words[-1]}."}
        choices = [(word, word) for word in words]
        super().__init__(
            required=False, choices=choices, help_text=help_text, error_messages=error_messages
        )

    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower()


def _make_float_field(low: float, high: float, help_text: str) -> forms.FloatField:
    return forms.FloatField(required=False, min_value=low, max_value=high, help_text=help_text)


def _make_integer_field(low: int, high: int, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(required=False, min_value=low, max_value=high, help_text=help_text)


class SearchForm(forms.Form):
    text = TextField("A description of the picture. Hits are ranked by how well they fit it.")
    like = _make_integer_field(
        1, 2**63 - 1, "A shot's id. Hits are ranked by how much they look like it."
    )
    dialogue = TextField('Words in one spoken line. Also "an exact phrase", a OR b, and prefix*.')
    unit = KeywordField(list(_UNITS), "What a hit is. Default: shots where segments can't answer.")
    concept = ConceptsField("All of these, ranked by the first. Each is NAME or NAME:SCORE.")
    any = ConceptsField("At least one of these, ranked by the strongest.")
    none = ConceptsField("Analysed for these throughout, and under the score for each.")
    min_score = _make_float_field(
        MIN_SCORE, 1, f"For concepts without their own. Default: {THRESHOLD}."
    )
    not_analysed = ListField("Not analysed for these concepts, in whole or in part.")
    min_violence = _make_float_field(
        0, 1, f"If the range starts under {THRESHOLD}, the default is shots."
    )
    max_violence = _make_float_field(0, 1, "Only what was analysed throughout can pass.")
    min_length = _make_float_field(0, 1e6, "In seconds.")
    max_length = _make_float_field(0, 1e6, "In seconds.")
    review = ListField(
        "Any of these states. Default: all, but a search for violence excludes rejected.",
        choices=[*SceneState.choices, (ALL_STATES, "All")],
    )
    severity = ListField("In a scene of any of these severities.", choices=Severity.choices)
    saved = _make_integer_field(1, 2**63 - 1, "A saved search's id: only its new hits.")
    since = _make_integer_field(0, 2**31 - 1, "With `saved`, the generation that you last saw.")

    film = _make_integer_field(1, 2**63 - 1, "A movie's id.")
    title = TextField("Words in the film's title.")
    identifier = TextField("The film's whole identifier.")
    collection = TextField("The whole name of the film's collection.")
    year = _make_integer_field(0, 9999, "The film's year.")
    min_year = _make_integer_field(0, 9999, "The earliest year.")
    max_year = _make_integer_field(0, 9999, "The latest year.")
    signed_off = KeywordField(["yes", "no"], "Whether the film is signed off.")
    rating = RatingsField(f"Signed off with any of these ratings, or with `{NO_RATING}`.")
    assignee = TextField("The username that the film is assigned to.")
    assigned = KeywordField(["yes", "no"], "Whether the film is assigned to anyone.")
    detail = DetailsField("COLUMN=VALUE: the whole value of an imported column. Repeat for more.")
    cutoff = KeywordField(
        ["yes", "no"], "Whether `text` and `like` end at 1,000 hits. Default: yes."
    )
    limit = _make_integer_field(1, MAX_LIMIT, f"Hits on a page. Default: {DEFAULT_LIMIT}.")
    after = TextField("Where the page before this one ended.")

    def __init__(self, data: Mapping[str, Any]) -> None:
        super().__init__(data)
        concepts = Concept.objects.exclude(name=VIOLENCE).annotate(is_list=Value(False))
        word_lists = WordList.objects.annotate(is_list=Value(True))
        first, second = (
            each.order_by().values_list("name", "label", "is_list")
            for each in (concepts, word_lists)
        )
        rows = list(first.union(second).order_by("is_list", "label"))
        self.word_lists = {name for name, _, is_list in rows if is_list}
        self.labels = {name: label for name, label, _ in rows}
        """Of the concepts and the word lists, which a search names alike."""
        choices = list(self.labels.items())
        for name in ("concept", "any", "none"):
            self.fields[name].choices = choices  # type: ignore[attr-defined]
        self.fields["not_analysed"].choices = [*choices, (VIOLENCE, "Violence")]  # type: ignore[attr-defined]

    def clean_after(self) -> Cursor | None:
        try:
            return Cursor.parse(text) if (text := self.cleaned_data["after"]) else None
        except ValueError:
            raise forms.ValidationError("This is not a position in a list of hits.") from None

    def clean_film(self) -> int | None:
        movie_id = self.cleaned_data["film"]
        if movie_id and not scope.list_searchable_movies().filter(id=movie_id).exists():
            raise forms.ValidationError(
                f"There is no film {movie_id}, or no file holds it any more."
            )
        return movie_id

    def clean_assignee(self) -> str:
        name = self.cleaned_data["assignee"]
        if name and not User.objects.filter(username=name).exists():
            raise forms.ValidationError(f"There is no user “{name}”.")
        return name

    def clean_detail(self) -> tuple[DetailFilter, ...]:
        texts = self.cleaned_data["detail"]
        known = scope.list_detail_columns(Movie.objects.filter(~is_hidden())) if texts else []
        filters = []
        for name, separator, value in (text.partition("=") for text in texts):
            if not separator:
                raise forms.ValidationError(f"“{name}” must look like COLUMN=VALUE.")
            matches = (column for column in known if column.casefold() == name.strip().casefold())
            if (column := name if name in known else next(matches, None)) is None:
                hint = f"They are {', '.join(known)}." if known else "None was imported."
                raise forms.ValidationError(f"“{name}” is not an imported column. {hint}")
            filters.append(DetailFilter(column, value.strip()))
        return tuple(filters)

    def clean_like(self) -> int | None:
        shot = self.cleaned_data["like"]
        if shot is None:
            return None
        try:
            embeddings = similarity.list_searchable_embeddings(get_production_encoder())
        except SetupError as error:
            raise forms.ValidationError(str(error)) from error
        if not embeddings.filter(shot=shot).exists():
            raise forms.ValidationError(f"There is no shot {shot} with a picture to compare.")
        return shot

    def clean(self) -> None:
        self._check_parameter_names()
        data = self.cleaned_data
        if data.get("text") and data.get("like"):
            self.add_error("like", "Search by a description or by a shot, not both.")
        if (year := data.get("year")) is not None:
            low, high = data.get("min_year"), data.get("max_year")
            if (low is not None and year < low) or (high is not None and year > high):
                self.add_error("year", "This is outside min_year and max_year.")
            else:
                data["min_year"] = data["max_year"] = year
        for name in _RANGES:
            low, high = data.get(f"min_{name}"), data.get(f"max_{name}")
            if low is not None and high is not None and low > high:
                self.add_error(f"max_{name}", "This is less than the minimum.")
        for name in ("concept", "any", "none"):
            try:
                data[name] = self._parse_concept_filters(data.get(name, ()))
            except forms.ValidationError as error:
                self.add_error(name, error)

    @property
    def unknown_parameters(self) -> list[str]:
        return [name for name in self.data if name not in self.fields]

    def _check_parameter_names(self) -> None:
        """Reject unknown parameters, and several values for a single-valued parameter."""
        for name in self.unknown_parameters:
            similar = get_close_matches(
                name[:MAX_TEXT_LENGTH].lower(), list(self.fields), 1, cutoff=0.75
            )
            hint = f"Did you mean “{similar[0]}”?" if similar else ""
            hint = hint or f"The parameters are {', '.join(self.fields)}."
            self.add_error(None, f"“{to_printable(name[:100])}” is not a search parameter. {hint}")
        if isinstance(self.data, MultiValueDict):
            for name, values in self.data.lists():
                is_single = name in self.fields and not isinstance(self.fields[name], ListField)
                if is_single and len(set(values)) > 1:
                    self.add_error(name, f"Give one value, not {len(values)}.")

    def _parse_concept_filters(self, texts: list[str]) -> tuple[ConceptFilter, ...]:
        default = self.cleaned_data.get("min_score") or THRESHOLD
        scores: dict[str, float] = {}
        for name, _, score_text in (text.partition(":") for text in texts):
            score = self.fields["min_score"].clean(score_text) or default
            if scores.setdefault(name, score) != score:
                raise forms.ValidationError(f"“{name}” has two scores: {scores[name]} and {score}.")
        return tuple(ConceptFilter(*pair) for pair in scores.items())

    def to_query(self) -> Query:
        """Return the validated query. Requires `is_valid()`."""
        data = self.cleaned_data
        plain: tuple[str, ...] = (
            "text",
            "like",
            "dialogue",
            "film",
            "title",
            "identifier",
            "collection",
        )
        plain += ("assignee", "detail", "saved")
        ranges = (f"{end}_{name}" for name in _RANGES for end in ("min", "max"))
        return Query(
            **{name: data[name] for name in (*plain, *ranges)},
            all_of=data["concept"],
            any_of=data["any"],
            none_of=data["none"],
            not_analysed=tuple(data["not_analysed"]),
            review=tuple(data["review"]),
            severity=tuple(data["severity"]),
            since=data["since"] or 0,
            signed_off=_BOOLEANS.get(data["signed_off"]),
            rating=tuple(data["rating"]),
            assigned=_BOOLEANS.get(data["assigned"]),
            chosen_unit=_UNITS.get(data["unit"]),
            has_cutoff=data["cutoff"] != "no",
        )

    def get_paging(self) -> tuple[Cursor | None, int]:
        return self.cleaned_data["after"], self.cleaned_data["limit"] or DEFAULT_LIMIT
