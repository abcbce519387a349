"""Custom concepts: defined by text and example shots, and scored from stored embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.text import slugify
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from analysis.core.concepts import CONCEPTS, THRESHOLD, VIOLENCE
from analysis.core.spans import Span
from analysis.models import STARTER, load_model
from analysis.models.custom_concept import ConceptHead
from analysis.models.fusion import Fusion
from analysis.training.labels import vocabulary
from mediaindex.catalogue import stills
from mediaindex.catalogue.embeddings import list_embedded_feature_sets
from mediaindex.core.revisions import check_revision, compute_revision
from mediaindex.core.text import to_printable
from mediaindex.jobs import lifecycle
from mediaindex.models import Concept, CustomConcept, Job, Shot, ShotEmbedding, Track
from mediaindex.models.dialogue import WordList
from mediaindex.models.jobs import JobKind, JobState
from mediaindex.scoring import registry
from mediaindex.search import embedder, similarity
from mediaindex.training import time_slice

MAX_CONCEPTS = 100
MAX_DESCRIPTIONS = 10
MAX_DESCRIPTION_LENGTH = 200
MAX_EXAMPLES = 50
PREVIEW_SHOT_COUNT = 24
_CANDIDATE_COUNT = 400
_RESERVED_NAMES = (VIOLENCE, *CONCEPTS, "loudness_db", "rate_hz")


class PreviewHit(NamedTuple):
    shot: Shot
    score: float
    still_ms: int | None
    own_score: float
    """Before rescaling: the threshold at which this shot would be the last hit."""
    threshold: float
    """The draft's, or the suggested one."""


@dataclass(frozen=True)
class ConceptDraft:
    label: str
    descriptions: Sequence[str] = ()
    """If empty, `label` is the description."""
    examples: Sequence[int] = ()
    """Shot ids."""
    threshold: float | None = None
    """None takes the threshold that the preview suggests."""
    edits: CustomConcept | None = None
    keeps_examples: bool = True
    """Whether the examples of `edits` stay, beside `examples`."""

    @property
    def name(self) -> str:
        return self.edits.pk if self.edits else slugify(self.label)[:50]

    @property
    def texts(self) -> list[str]:
        return [to_printable(text) for text in self.descriptions or [self.label]]


def list_custom_concepts() -> QuerySet[CustomConcept]:
    active = CustomConcept.objects.filter(is_removed=False)
    return active.select_related("concept").defer("weights").order_by("concept__label")


def get_custom_concept(name: str) -> CustomConcept:
    if concept := list_custom_concepts().filter(concept=to_printable(name)).first():
        return concept
    raise ValidationError(f"No concept {name!r} was added here.")


def get_revision(concept: CustomConcept) -> str:
    return compute_revision(concept.concept.label, concept.created_at.timestamp())


def build_edit_draft(concept: CustomConcept, **changes: Any) -> ConceptDraft:
    """Return a draft of `concept` as it is, but for `changes`."""
    draft = ConceptDraft(
        concept.concept.label, concept.descriptions, (), concept.threshold, concept
    )
    return replace(draft, **changes)


def preview_concept(draft: ConceptDraft) -> list[PreviewHit]:
    """Return the top shots for `draft`, with the scores that the concept would give them."""
    concept, vectors = _fit_concept(draft)
    if not vectors:
        return []
    embeddings = np.array([*vectors.values()], np.float32)
    scores, own_scores = (
        head.score_embeddings(embeddings).tolist()
        for head in (concept, replace(concept, threshold=THRESHOLD))
    )
    shots = Shot.objects.select_related("movie").in_bulk(vectors)
    return [
        PreviewHit(
            shots[shot],
            round(score, 3),
            _get_still_ms(shots[shot]),
            round(own_score, 3),
            concept.threshold,
        )
        for shot, score, own_score in zip(vectors, scores, own_scores, strict=True)
    ]


def add_concept(draft: ConceptDraft, by: str) -> CustomConcept:
    _check_name(draft)
    concept, _ = _fit_concept(draft)
    with transaction.atomic():
        registry.lock_registry()
        _check_name(draft)
        row, _ = Concept.objects.update_or_create(
            name=draft.name, defaults={"label": to_printable(draft.label)}
        )
        custom_concept = CustomConcept.objects.create(
            concept=row,
            descriptions=draft.texts,
            examples=concept.example_count,
            threshold=concept.threshold,
            weights=concept.to_bytes(),
            by=by,
        )
        time_slice.enqueue_singleton_job(JobKind.RESCORE)
    return custom_concept


def update_concept(draft: ConceptDraft, revision: str, by: str) -> CustomConcept:
    """Replace `draft.edits`, and score the catalogue again unless only the label has changed.

    Its name stays, and with it the searches, ratings and decisions that refer to it.
    """
    assert draft.edits
    if not draft.label.strip():
        raise ValidationError("A concept needs a name.")
    is_same = replace(
        draft, descriptions=draft.texts, examples=tuple(draft.examples)
    ) == build_edit_draft(draft.edits, label=draft.label)
    head = None if is_same else _fit_concept(draft)[0]
    with transaction.atomic():
        if head:  # a running index job may have scored its movie with the old head
            running = Job.objects.filter(kind=JobKind.INDEX, state=JobState.RUNNING)
            lifecycle.restart_jobs(running)
        registry.lock_registry()
        current = get_custom_concept(draft.name)
        check_revision(get_revision(current), revision, f"the concept {current.concept}")
        Concept.objects.filter(name=draft.name).update(label=to_printable(draft.label))
        if head:
            CustomConcept.objects.filter(concept=draft.name).update(
                descriptions=draft.texts,
                examples=head.example_count,
                threshold=head.threshold,
                weights=head.to_bytes(),
                by=by,
                created_at=Now(),  # it identifies the weights
            )
            Track.objects.filter(concept=draft.name).delete()
            time_slice.enqueue_singleton_job(JobKind.RESCORE, restart=True)
    return get_custom_concept(draft.name)


@transaction.atomic
def remove_concept(name: str) -> None:
    registry.lock_registry()
    if not CustomConcept.objects.filter(concept=to_printable(name)).update(is_removed=True):
        raise ValidationError(f"No concept {name!r} was added here.")
    time_slice.enqueue_singleton_job(JobKind.RESCORE)


def _check_name(draft: ConceptDraft) -> None:
    if not draft.name:
        raise ValidationError("A concept's name needs a Latin letter or a digit, for searches.")
    if vocabulary.is_concept(draft.label) or draft.name in _RESERVED_NAMES:
        raise ValidationError(f"{draft.label} is built in. Labels and training improve it.")
    if WordList.objects.filter(name=draft.name).exists():
        raise ValidationError(f"There is already a word list named {draft.name}.")
    if existing := CustomConcept.objects.filter(concept=draft.name).first():
        reason = "is still being removed" if existing.is_removed else "exists; edit it to change it"
        raise ValidationError(f"The concept {draft.name} {reason}.")
    if CustomConcept.objects.count() >= MAX_CONCEPTS:
        raise ValidationError(f"There can be at most {MAX_CONCEPTS} added concepts.")


def _fit_concept(draft: ConceptDraft) -> tuple[ConceptHead, dict[int, list[float]]]:
    """Return the head with its threshold, and the embeddings of its top shots by id, best first."""
    base = _load_base_model()
    concept, query_vectors = _build_concept(draft, base)
    embeddings = similarity.list_searchable_embeddings(base.settings.picture_encoder)
    vectors: dict[int, list[float]] = {}
    for query_vector in query_vectors:
        nearest = embeddings.order_by(MaxInnerProduct("vector", HalfVector(query_vector)))
        vectors.update(nearest.values_list("shot", "vector")[:_CANDIDATE_COUNT])
    if not vectors:
        return replace(concept, threshold=draft.threshold or THRESHOLD), {}
    scores = concept.score_embeddings(np.array([*vectors.values()], np.float32)).tolist()
    ranked = [shot for _, shot in sorted(zip(scores, vectors, strict=True), key=lambda p: -p[0])]
    # An example matches itself, so its score says nothing of the other shots.
    others = [vectors[shot] for shot in ranked if shot not in draft.examples][:PREVIEW_SHOT_COUNT]
    threshold = draft.threshold or concept.suggest_threshold(np.array(others, np.float32))
    top_vectors = {shot: vectors[shot] for shot in ranked[:PREVIEW_SHOT_COUNT]}
    return replace(concept, threshold=threshold), top_vectors


def _add_earlier_examples(concept: ConceptHead, edited: CustomConcept) -> ConceptHead:
    earlier = ConceptHead.from_bytes(bytes(edited.weights))
    if earlier.encoder != concept.encoder:
        raise ValidationError("Its earlier examples are from another picture encoder. Drop them.")
    if earlier.example_count + concept.example_count > MAX_EXAMPLES:
        raise ValidationError(f"A concept can have at most {MAX_EXAMPLES} example shots.")
    return concept.add_examples(earlier)


def _build_concept(draft: ConceptDraft, base: Fusion) -> tuple[ConceptHead, list[np.ndarray]]:
    """Return the concept, and the query vectors that retrieve its candidate shots."""
    texts, example_ids = draft.texts, set(draft.examples)
    if len(texts) > MAX_DESCRIPTIONS or max(map(len, texts)) > MAX_DESCRIPTION_LENGTH:
        raise ValidationError(
            f"Give at most {MAX_DESCRIPTIONS} descriptions, "
            f"of at most {MAX_DESCRIPTION_LENGTH} characters."
        )
    if len(example_ids) > MAX_EXAMPLES:
        raise ValidationError(f"Give at most {MAX_EXAMPLES} example shots.")
    encoder = base.settings.picture_encoder
    example_embeddings = ShotEmbedding.objects.filter(
        shot__in=example_ids, feature_set__in=list_embedded_feature_sets(encoder)
    )
    vectors_by_shot = dict(example_embeddings.values_list("shot", "vector"))
    if missing_ids := example_ids - vectors_by_shot.keys():
        raise ValidationError(f"There is no shot {min(missing_ids)} with a picture.")
    text_vectors = np.stack([embedder.embed_text(text, encoder) for text in texts])
    examples = np.array([*vectors_by_shot.values()], np.float32)
    concept = ConceptHead.from_descriptions(draft.name, text_vectors, examples, base)
    query_vectors = [rows.mean(axis=0) for rows in (text_vectors, examples) if len(rows)]
    if draft.edits and draft.edits.examples and draft.keeps_examples:
        concept = _add_earlier_examples(concept, draft.edits)
    return concept, query_vectors


def _load_base_model() -> Fusion:
    """Return a model whose negative prompts and mean embedding are from production's encoder."""
    production = registry.load_version(registry.get_production_version())
    if (starter := _load_starter()).settings.picture_encoder == production.settings.picture_encoder:
        return starter
    if isinstance(production, Fusion):
        return production
    raise ValidationError(
        f"{production.name} uses another picture encoder than the starter, and has no prompts of "
        "its own. Promote a fusion version before adding a concept."
    )


@cache
def _load_starter() -> Fusion:
    starter = load_model(STARTER.read_bytes())
    assert isinstance(starter, Fusion)
    return starter


def _get_still_ms(shot: Shot) -> int | None:
    return stills.choose_for_span_ms(shot.movie, Span(shot.start_s, shot.end_s))
