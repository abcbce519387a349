"""API endpoints for saved searches."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from mediaindex.accounts.access import get_request_user
from mediaindex.core.api.validation import validate_request
from mediaindex.models import SavedSearch
from mediaindex.search.api import QueryStringField
from mediaindex.team import saved_searches


class SavedSearchSerializer(serializers.ModelSerializer):
    owner = serializers.CharField()
    search = serializers.CharField(source="parameters", help_text="Its query string.")
    hits = serializers.IntegerField(source="visible_count", help_text="At the latest refresh.")
    new = serializers.IntegerField(source="new_count", help_text="Hits since your last visit.")

    class Meta:
        model = SavedSearch
        fields = [
            *("id", "name", "owner", "search", "is_shared", "notifies", "hits", "is_truncated"),
            *("new", "generation", "problem", "refreshed_at"),
        ]


class SavedSearchEditSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100, required=False)
    is_shared = serializers.BooleanField(required=False, help_text="Whether everyone sees it.")
    notifies = serializers.BooleanField(required=False, help_text="Whether webhooks get new hits.")


class NewSavedSearchSerializer(SavedSearchEditSerializer):
    name = serializers.CharField(max_length=100)
    search = QueryStringField()


class VisitSerializer(serializers.Serializer):
    search = serializers.CharField(help_text="The query string of the hits that were new to you.")


class SavedSearchViewSet(mixins.DestroyModelMixin, ReadOnlyModelViewSet):
    """Your saved searches, and those that others share."""

    queryset = SavedSearch.objects.none()
    serializer_class = SavedSearchSerializer
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[SavedSearch]:
        return saved_searches.list_visible(get_request_user(self.request))

    @extend_schema(request=NewSavedSearchSerializer, responses={201: SavedSearchSerializer})
    def create(self, request: Request) -> Response:
        """Save a search."""
        data = validate_request(NewSavedSearchSerializer, request)
        query_string = data.pop("search")
        saved = saved_searches.save_search(
            get_request_user(request), query_string=query_string, **data
        )
        return Response(SavedSearchSerializer(self.get_queryset().get(id=saved.id)).data, 201)

    @extend_schema(request=SavedSearchEditSerializer)
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Rename or share a search. What is left out stays as it was."""
        saved = self._check_owner(self.get_object())
        data = validate_request(SavedSearchEditSerializer, request)
        saved_searches.update_search(saved, get_request_user(request), **data)
        return Response(SavedSearchSerializer(saved).data)

    def perform_destroy(self, instance: SavedSearch) -> None:
        self._check_owner(instance).delete()

    @extend_schema(request=None, responses=VisitSerializer)
    @action(["post"], detail=True)
    def visit(self, request: Request, **kwargs: Any) -> Response:
        """Refresh a search, and mark its hits as seen by you."""
        parameters = saved_searches.record_visit(self.get_object(), get_request_user(request))
        return Response({"search": parameters.urlencode()})

    def _check_owner(self, saved: SavedSearch) -> SavedSearch:
        user = get_request_user(self.request)
        if saved.owner_id != user.id and not user.is_superuser:
            raise PermissionDenied("Only its owner or an admin can change a saved search.")
        return saved
