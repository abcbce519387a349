"""Build the state of the search page's filter controls."""

from typing import NamedTuple, cast

from django.http import QueryDict
from django.urls import reverse

from mediaindex.models import Rating
from mediaindex.models.review import SceneState, Severity
from mediaindex.search import Query, SearchForm, Unit
from mediaindex.search.form import split_names
from mediaindex.search.omissions import Omission, OmittedCounts
from mediaindex.search.query import ALL_STATES, NO_RATING
from mediaindex.search.ranking import HitCounts

_MODES = {"concept": "All", "any": "Any", "none": "None"}


class Choice(NamedTuple):
    name: str
    label: str
    value: str
    checked: bool


class ConceptRow(NamedTuple):
    name: str
    label: str
    hits: int
    modes: list[Choice]
    score: str
    """The concept's own minimum score, or empty."""
    is_word_list: bool


def list_concept_rows(form: SearchForm, counts: HitCounts | None) -> list[ConceptRow]:
    selected = {
        mode: {text.partition(":")[0]: text for text in split_names(form[mode].data)}
        for mode in _MODES
    }
    present = counts.concepts if counts else {}
    rows = []
    for name, label in form.labels.items():
        modes = [
            Choice(mode, mode_label, selected[mode].get(name, name), name in selected[mode])
            for mode, mode_label in _MODES.items()
        ]
        score = max(mode.value.partition(":")[2] for mode in modes)
        is_word_list = name in form.word_lists
        rows.append(ConceptRow(name, label, present.get(name, 0), modes, score, is_word_list))
    return rows


def list_state_choices(form: SearchForm) -> list[Choice]:
    selected = form.cleaned_data.get("review", ())
    choices = [*SceneState.choices, (ALL_STATES, "All")]
    return [Choice("review", label, value, value in selected) for value, label in choices]


def list_severity_choices(form: SearchForm) -> list[Choice]:
    selected = form.cleaned_data.get("severity", ())
    return [
        Choice("severity", label, value, value in selected) for value, label in Severity.choices
    ]


def list_rating_choices(form: SearchForm) -> list[Choice]:
    selected = form.cleaned_data.get("rating", ())
    labels = {name.lower(): name for name in Rating.objects.values_list("name", flat=True)}
    labels[NO_RATING] = "Not rated"
    return [Choice("rating", label, value, value in selected) for value, label in labels.items()]


def get_unit_parameters(query: Query) -> dict[str, str | None]:
    """Return the `unit` parameter that selects each unit.

    Segments need none where they are the default, so that it doesn't narrow the next search.
    """
    parameters: dict[str, str | None] = {unit.label: unit.label for unit in Unit}
    if query.default_unit == Unit.SEGMENT:
        parameters[Unit.SEGMENT.label] = None
    return parameters


def list_omission_links(
    form: SearchForm, omitted: OmittedCounts
) -> list[tuple[Omission, QueryDict]]:
    """Pair each omission with the parameters of the search that lists it."""
    links = []
    for omission in omitted.list_omissions():
        parameters = _remove_parameters(cast(QueryDict, form.data), set())
        parameters[omission.parameter] = omission.value
        links.append((omission, parameters))
    return links


def remove_invalid_parameters(form: SearchForm) -> QueryDict:
    return _remove_parameters(cast(QueryDict, form.data), {*form.errors, *form.unknown_parameters})


def get_hidden_parameters(form: SearchForm) -> dict[str, object]:
    """Return the parameters without a control, which the form resubmits as hidden inputs."""
    data = form.cleaned_data | {"not_analysed": ",".join(form.cleaned_data.get("not_analysed", ()))}
    names: tuple[str, ...] = (
        "unit",
        "min_score",
        "film",
        "like",
        "not_analysed",
        "cutoff",
        "limit",
    )
    names += ("assigned", "saved", "since")
    return {name: data[name] for name in names if data.get(name)}


def build_similar_url(parameters: QueryDict) -> str:
    """Return the "more like this" URL with the current filters, up to the `like` parameter."""
    remaining = _remove_parameters(
        parameters, {"text", "like", "dialogue", "after", "unit", "saved", "since"}
    ).urlencode()
    return f"{reverse('search')}?{remaining}{'&' if remaining else ''}"


def _remove_parameters(parameters: QueryDict, names: set[str]) -> QueryDict:
    remaining = parameters.copy()
    for name in names:
        remaining.pop(name, None)
    return remaining


def describe_order(query: Query, labels: dict[str, str]) -> str:
    if query.by_picture:
        return "closest first"
    if query.all_of:
        return f"by {labels[query.all_of[0].concept].lower()}"
    return "strongest first" if query.any_of else "most violent first"
