"""Field types, filters and constraints that several models share."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from django.db import models
from django.db.models import F, Q

from analysis.backends import to_path


class BytesField(models.Field):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["editable"] = False
        super().__init__(*args, **kwargs)

    def get_internal_type(self) -> str:
        return "BinaryField"


class PathField(BytesField):
    """A path, stored as file system bytes, which need not be UTF-8."""

    def from_db_value(self, value: bytes | None, *args: Any) -> Path | None:
        return None if value is None else to_path(os.fsdecode(value))

    def get_prep_value(self, value: Any) -> bytes | None:
        return None if value is None else os.fsencode(value)


def is_under(field: str, directory: Path | str) -> Q:
    """The condition that the `PathField` named `field` is `directory` or lies below it."""
    prefix = str(directory).rstrip("/")
    below = Q(
        (f"{field}__gt", f"{prefix}/"), (f"{field}__lt", f"{prefix}0")
    )  # "0" is the byte after "/"
    return Q((field, prefix)) | below


class Float16ArrayField(BytesField):
    """A NumPy array, stored as little-endian float16. NaN means not analysed."""

    def from_db_value(self, value: bytes | None, *args: Any) -> np.ndarray | None:
        return None if value is None else np.frombuffer(value, "<f2").astype(np.float32)

    def get_prep_value(self, value: Any) -> bytes | None:
        return None if value is None else np.asarray(value, "<f2").tobytes()


def build_score_constraint(*fields: str) -> models.CheckConstraint:
    """Require each field to be null or in [0, 1]. NaN fails, since PostgreSQL sorts it above 1."""
    return models.CheckConstraint(
        name="%(class)s_scores_in_range",
        condition=Q(*((f"{field}__range", (0, 1)) for field in fields)),
    )


def build_span_constraint() -> models.CheckConstraint:
    return models.CheckConstraint(
        name="%(class)s_span_is_forward", condition=Q(start_s__gte=0, end_s__gt=F("start_s"))
    )


def build_choice_constraint(
    field: str, choices: type[models.TextChoices]
) -> models.CheckConstraint:
    return models.CheckConstraint(
        name=f"%(class)s_{field}_is_known", condition=Q((f"{field}__in", choices.values))
    )
