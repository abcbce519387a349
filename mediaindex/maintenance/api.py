"""API endpoints for the activities that a restore has paused."""

from rest_framework import mixins, serializers
from rest_framework.viewsets import GenericViewSet

from mediaindex.accounts.access import IsAdmin
from mediaindex.models import RestorePause


class RestorePauseSerializer(serializers.ModelSerializer):
    class Meta:
        model = RestorePause
        fields = ["activity", "created_at"]


class RestorePauseViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, GenericViewSet):
    """A restored copy starts with `scans` and `webhooks` paused. Delete a pause to resume."""

    permission_classes = [IsAdmin]
    queryset = RestorePause.objects.order_by("activity")
    serializer_class = RestorePauseSerializer
    pagination_class = None
    lookup_value_regex = "[a-z]+"
