"""Add, change and delete house ratings."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from analysis.core.concepts import VIOLENCE
from mediaindex.core.errors import ConflictError
from mediaindex.core.revisions import check_revision
from mediaindex.core.text import to_printable
from mediaindex.models import Concept, Rating
from mediaindex.search.query import NO_RATING

MAX_AGE = 99
MAX_MINUTES = 10_000
MAX_RATINGS = 20


def get_rating(name: str) -> Rating:
    if rating := Rating.objects.filter(name__iexact=to_printable(name.strip())).first():
        return rating
    names = ", ".join(Rating.objects.values_list("name", flat=True))
    hint = f"The ratings are {names}." if names else "An admin must define one first."
    raise ValidationError(f"There is no rating “{to_printable(name)}”. {hint}")


def add_rating(**fields: Any) -> Rating:
    if Rating.objects.count() >= MAX_RATINGS:
        raise ValidationError(f"There can be at most {MAX_RATINGS} ratings.")
    return _save_rating(Rating(), fields)


@transaction.atomic
def update_rating(rating: Rating, revision: int, **fields: Any) -> Rating:
    """Change `fields`. Sign-offs keep their rating, under its new name and with its new slot."""
    rating = _lock_rating(rating)
    check_revision(rating.revision, revision, f"the rating {rating}")
    rating.revision += 1
    return _save_rating(rating, fields)


@transaction.atomic
def delete_rating(rating: Rating) -> None:
    rating = _lock_rating(rating)
    if use_count := rating.sign_offs.count() + rating.cuts.count():
        raise ConflictError(
            f"{rating} can't be removed while sign-offs or cut versions have it ({use_count:,}). "
            "Give those films another rating first."
        )
    rating.delete()


def _lock_rating(rating: Rating) -> Rating:
    if locked := Rating.objects.select_for_update().filter(id=rating.id).first():
        return locked
    raise ConflictError(f"Someone has removed the rating {rating}.")


def _save_rating(rating: Rating, fields: dict[str, Any]) -> Rating:
    _check_concepts(set(fields.get("forbidden_concepts", ())) - set(rating.forbidden_concepts))
    for name, value in fields.items():
        setattr(rating, name, value)
    rating.name = to_printable(rating.name).strip()
    rating.forbidden_concepts = sorted(set(rating.forbidden_concepts))
    if "," in rating.name or rating.name.lower() == NO_RATING:
        message = f"A name can't be “{NO_RATING}” or have a comma, since searches use those."
        raise ValidationError({"name": message})
    if rating.min_age > MAX_AGE:
        raise ValidationError({"min_age": f"The age can be at most {MAX_AGE}."})
    if not 0 <= (rating.max_minutes or 0) <= MAX_MINUTES:
        raise ValidationError({"max_minutes": f"The minutes must be from 0 to {MAX_MINUTES:,}."})
    rating.clean_fields()
    try:
        with transaction.atomic():
            rating.save()
    except IntegrityError:
        raise ValidationError("Another rating has this name or this age.") from None
    return rating


def _check_concepts(names: set[str]) -> None:
    known = list(Concept.objects.exclude(name=VIOLENCE).values_list("name", flat=True))
    if unknown := sorted(names.difference(known)):
        message = f"“{to_printable(unknown[0])}” is not one of {', '.join(known)}."
        raise ValidationError({"forbidden_concepts": message})
