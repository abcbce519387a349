"""Admin-only pages for custom concepts."""

import math
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from analysis.core.concepts import THRESHOLD
from mediaindex.accounts.access import get_request_user, require_admin
from mediaindex.core.errors import ConflictError, SetupError
from mediaindex.jobs import state
from mediaindex.models import CustomConcept
from mediaindex.training import concepts, rescoring


class ConceptDraftForm(forms.Form):
    name = forms.CharField(max_length=100)
    descriptions = forms.CharField(required=False, max_length=5000)
    examples = forms.Field(required=False, widget=forms.MultipleHiddenInput)
    threshold = forms.FloatField(min_value=0.01, max_value=0.99, required=False)
    keeps_examples = forms.BooleanField(required=False)
    revision = forms.CharField(required=False)

    def clean_examples(self) -> list[int]:
        shot = forms.IntegerField(min_value=1, max_value=2**53)
        return list(dict.fromkeys(map(shot.clean, self.cleaned_data["examples"] or ())))

    def to_draft(self, edited: CustomConcept | None) -> concepts.ConceptDraft:
        data = self.cleaned_data
        lines = list(filter(None, map(str.strip, data["descriptions"].splitlines())))
        return concepts.ConceptDraft(
            data["name"], lines, data["examples"], data["threshold"], edited, data["keeps_examples"]
        )


@require_safe
@require_admin
def show_concepts(request: HttpRequest) -> HttpResponse:
    status = rescoring.get_status()
    context = {
        "added": concepts.list_custom_concepts(),
        "state": status,
        "blocked_reason": state.get_blocked_reason() if status.behind else None,
    }
    return render(request, "mediaindex/models/concepts.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@require_admin
def edit_concept(request: HttpRequest, name: str | None = None) -> HttpResponse:
    """Preview and add a concept or, with `name`, preview and save changes to one."""
    edited = get_object_or_404(concepts.list_custom_concepts(), pk=name) if name else None
    data = request.POST.copy()
    if "last_hit" in data:  # the button of a previewed shot
        data["threshold"] = str(data["last_hit"])
    form = ConceptDraftForm(data or None, initial=_get_initial_values(edited))
    hits, examples = None, list[int]()
    if form.is_valid():
        draft, username = form.to_draft(edited), get_request_user(request).get_username()
        examples = list(draft.examples)
        try:
            if "add" not in data:
                hits = concepts.preview_concept(draft)
            elif edited:
                concepts.update_concept(draft, form.cleaned_data["revision"], username)
                return redirect("concepts")
            else:
                concepts.add_concept(draft, username)
                return redirect("concepts")
        except (ValidationError, SetupError, ConflictError) as error:
            form.add_error(None, error if isinstance(error, ValidationError) else str(error))
    previewed_ids = {hit.shot.id for hit in hits or ()}
    context = {
        "form": form,
        "edited": edited,
        "hits": None if hits is None else list(map(_describe_hit, hits)),
        "threshold": hits[0].threshold if hits else None,
        "hit_count": sum(hit.score >= THRESHOLD for hit in hits or ()),
        "examples": examples,
        "unshown": [shot for shot in examples if shot not in previewed_ids],
    }
    return render(request, "mediaindex/models/new_concept.html", context)


def _get_initial_values(edited: CustomConcept | None) -> dict[str, Any]:
    if not edited:
        return {}
    return {
        "name": edited.concept.label,
        "descriptions": "\n".join(edited.descriptions),
        "threshold": edited.threshold,
        "keeps_examples": True,
        "revision": concepts.get_revision(edited),
    }


def _describe_hit(hit: concepts.PreviewHit) -> tuple[concepts.PreviewHit, str, float]:
    """Return the hit, its timecode, and the highest allowed threshold that it passes."""
    threshold = min(max(math.floor(hit.own_score * 1000 - 0.5) / 1000, 0.01), 0.99)
    return hit, hit.shot.movie.timecode.format_time(hit.shot.start_s), threshold
