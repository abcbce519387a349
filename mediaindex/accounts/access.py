"""Role-based permissions. Every role may search, watch and export."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from mediaindex.models import Movie, User
from mediaindex.models.catalogue import has_location


def get_request_user(request: HttpRequest | Request) -> User:
    """Return the authenticated user. Only the login and health views run without one."""
    assert isinstance(request.user, User)
    return request.user


def is_visible_to(request: HttpRequest | Request, movie_field: str = "pk") -> Q:
    """Return the filter for movies that the user may open. Removed movies are admin-only."""
    return Q() if request.user.is_superuser else has_location(movie_field)


def get_movie_or_404(request: HttpRequest | Request, pk: int) -> Movie:
    return get_object_or_404(Movie, is_visible_to(request), pk=pk)


class _WritePermission(BasePermission):
    """Allow safe methods to any authenticated user, and writes if `user_attribute` is true."""

    user_attribute: str

    def has_permission(self, request: Request, view: Any) -> bool:
        user = request.user
        return isinstance(user, User) and (
            request.method in SAFE_METHODS or getattr(user, self.user_attribute)
        )


class CanReview(_WritePermission):
    user_attribute = "can_review"
    message = "This needs the reviewer or admin role."


class CanIngest(_WritePermission):
    user_attribute = "can_ingest"
    message = "This needs the ingester or admin role."


class CanDescribe(_WritePermission):
    user_attribute = "can_describe"
    message = "This needs the reviewer, ingester or admin role."


class IsAdmin(_WritePermission):
    user_attribute = "is_superuser"
    message = "This needs the admin role."


type View = Callable[..., HttpResponse]


def require_admin(view: View) -> View:
    @never_cache  # otherwise the Back button would show stale state
    @wraps(view)
    def check_and_call(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not get_request_user(request).is_superuser:
            raise PermissionDenied
        return view(request, **kwargs)

    return check_and_call
