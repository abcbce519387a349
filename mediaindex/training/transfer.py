"""Export model versions, and import those of other installations."""

import hashlib
from typing import IO

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.core.errors import FormatError
from analysis.models import exchange, load_model
from mediaindex.models import ModelVersion
from mediaindex.scoring import registry
from mediaindex.training import candidates, comparisons, runs


def get_file_name(version: ModelVersion) -> str:
    return f"{version.name}.mediaindex-model"


def export_version(version: ModelVersion) -> bytes:
    return exchange.export_model(registry.read_weights(version))


def import_version(file: IO[bytes], by: str) -> tuple[ModelVersion, bool]:
    """Register an exported version as a candidate. Return it, and whether it was created."""
    try:
        weights = exchange.unpack_export(file.read(exchange.MAX_BYTES + 1))
    except FormatError as error:
        raise ValidationError(f"The file was refused: {error}.") from error
    model, checksum = load_model(weights), hashlib.sha256(weights).hexdigest()
    with transaction.atomic():
        registry.lock_registry()
        if existing := ModelVersion.objects.filter(checksum=checksum).first():
            return existing, False
        is_taken = any(
            rows.filter(name=model.name).exists()
            for rows in (ModelVersion.objects.all(), runs.list_unfinished_runs())
        )
        name = candidates.get_unused_name(model.kind) if is_taken else model.name
        # The imported evaluation was computed on other data, so it is discarded.
        origin = f"Imported as {model.name} by {by}"
        version = registry.register_version(weights, origin=origin, name=name, is_evaluated=False)
        comparisons.start_comparison(version, by)
    return version, True
