"""Register, look up and load model versions and custom concepts."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from functools import cache, lru_cache

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.core.concepts import LABELS, VIOLENCE
from analysis.models import STARTER, Model, load_model
from analysis.models.custom_concept import ConceptHead
from mediaindex.catalogue import pairing
from mediaindex.catalogue.weights import load_cached_model, read_verified_weights
from mediaindex.core import storage
from mediaindex.core.errors import SetupError
from mediaindex.core.text import to_printable
from mediaindex.models.registry import Concept, CustomConcept, ModelVersion, Stage


class StateConflictError(ValidationError):
    """The registry's state differs from what the request expected. Nothing was changed."""


def get_production_version() -> ModelVersion:
    return ModelVersion.objects.defer("evaluation").get(stage=Stage.PRODUCTION)


def get_version(name: str) -> ModelVersion:
    if version := ModelVersion.objects.filter(name=to_printable(name)).first():
        return version
    raise ValidationError(f"There is no version {name!r}. `mediaindex models list` names them.")


def check_storage() -> None:
    """Raise `SetupError` if the storage directory as a whole is unavailable, not just one file."""
    if not storage.has_file(storage.get_weights_name(get_production_version().checksum)):
        raise SetupError("The storage folder is not available.")


def lock_registry() -> None:
    """Block changes to production, version names and custom concepts until the transaction ends."""
    ModelVersion.objects.select_for_update(no_key=True).order_by("id").values("id").first()


def get_next_name(kind: str, reserved: Iterable[str] = ()) -> str:
    names = (*ModelVersion.objects.values_list("name", flat=True), *reserved)
    suffixes = (name.removeprefix(f"{kind}-") for name in names if name.startswith(kind))
    numbers = (int(suffix) for suffix in suffixes if suffix.isdecimal() and len(suffix) < 9)
    return f"{kind}-{max(numbers, default=0) + 1}"


def install_starter() -> None:
    """Register the bundled version: as production in a new catalogue, else as a candidate."""
    weights, origin = STARTER.read_bytes(), "Shipped with mediaindex"
    checksums = set(ModelVersion.objects.values_list("checksum", flat=True))
    if not checksums:
        register_version(weights, Stage.PRODUCTION, origin=origin)
    elif _get_starter_checksum() not in checksums:
        # Named apart from locally trained versions. The first bundled version counts as starter-1.
        register_version(
            weights, origin=origin, name=get_next_name("starter", reserved=["starter-1"])
        )


def describe_newer_starter() -> str:
    """Return a notice until the bundled version has been in production, or an empty string."""
    starter = ModelVersion.objects.filter(checksum=_get_starter_checksum(), stage=Stage.CANDIDATE)
    if not (name := starter.values_list("name", flat=True).first()):
        return ""
    return (
        f"A better starter model, {name}, came with this release. It finds violence in edited "
        "films with far fewer false alarms. Nothing changes until an admin promotes it, on "
        f"its page or with: mediaindex models promote {name} --reason 'new starter'. "
        "Train again afterwards, so that it learns this site's labels."
    )


@cache
def _get_starter_checksum() -> str:
    return hashlib.sha256(STARTER.read_bytes()).hexdigest()


@transaction.atomic
def register_version(
    weights: bytes,
    stage: Stage = Stage.CANDIDATE,
    *,
    origin: str = "",
    name: str = "",
    is_evaluated: bool = True,
) -> ModelVersion:
    model = load_model(weights)
    checksum = hashlib.sha256(weights).hexdigest()
    if not storage.has_file(storage.get_weights_name(checksum)):
        transaction.on_commit(pairing.register_write)
    storage.save_file(storage.get_weights_name(checksum), weights)
    version = ModelVersion.objects.create(
        name=name or model.name,
        kind=model.kind,
        stage=stage,
        weights=storage.get_weights_name(checksum),
        checksum=checksum,
        settings_key=model.settings.key,
        evaluation=model.evaluation if is_evaluated else {},
        origin=origin,
    )
    concepts = [
        Concept(name, LABELS.get(name, name.capitalize())) for name in (VIOLENCE, *model.concepts)
    ]
    version.concepts.set(Concept.objects.bulk_create(concepts, ignore_conflicts=True))
    return version


def load_version(version: ModelVersion) -> Model:
    return load_cached_model(version.name, version.checksum)


def read_weights(version: ModelVersion) -> bytes:
    return read_verified_weights(version.name, version.checksum)


def list_custom_concept_keys() -> list[tuple[str, datetime]]:
    """Return each active concept's name and creation time, which identify its immutable weights."""
    active = CustomConcept.objects.filter(is_removed=False).order_by("concept_id")
    return list(active.values_list("concept_id", "created_at"))


def load_custom_concepts() -> list[ConceptHead]:
    return [_load_custom_concept(*key) for key in list_custom_concept_keys()]


@lru_cache(maxsize=256)
def _load_custom_concept(name: str, created_at: datetime) -> ConceptHead:
    return ConceptHead.from_bytes(bytes(CustomConcept.objects.get(concept=name).weights))
