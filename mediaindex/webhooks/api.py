"""API endpoints for webhooks and deliveries. Admin-only, since a URL can contain a secret."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from mediaindex.core.api.validation import validate_request
from mediaindex.models import Delivery, Webhook
from mediaindex.models.webhooks import DEFAULT_EVENTS, Event
from mediaindex.webhooks import delivery


class WebhookEventsSerializer(serializers.Serializer):
    events = serializers.ListField(
        child=serializers.ChoiceField(Event.choices),
        min_length=1,
        max_length=20,
        default=DEFAULT_EVENTS,
        help_text="The types of message that it gets.",
    )


class WebhookSerializer(serializers.ModelSerializer):
    url = serializers.CharField(source="shown_url", help_text="Without any password in it.")
    delivered = serializers.IntegerField()
    waiting = serializers.IntegerField()
    abandoned = serializers.IntegerField()
    last_error = serializers.CharField(allow_null=True, help_text="Of the latest message tried.")

    class Meta:
        model = Webhook
        fields = ["id", "url", "events", "delivered", "waiting", "abandoned", "last_error"]


class NewWebhookSerializer(WebhookEventsSerializer, serializers.ModelSerializer):
    url = serializers.CharField(max_length=delivery.MAX_URL_LENGTH)

    class Meta:
        model = Webhook
        fields = ["id", "url", "events", "secret"]


class DeliverySerializer(serializers.ModelSerializer):
    class Meta:
        model = Delivery
        fields = ["id", "message_id", "event", "body", "state", "attempts", "error", "due_at"]


class ResentSerializer(serializers.Serializer):
    resent = serializers.IntegerField(help_text="How many messages were queued again.")


class WebhookViewSet(mixins.DestroyModelMixin, ReadOnlyModelViewSet):
    """Addresses that get a signed POST for each of their events."""

    permission_classes = [IsAdminUser]
    serializer_class = WebhookSerializer
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Webhook]:
        return delivery.get_webhooks_with_counts()

    @extend_schema(request=NewWebhookSerializer, responses={201: NewWebhookSerializer})
    def create(self, request: Request) -> Response:
        """Add an address. Its secret is given only this once."""
        params = validate_request(NewWebhookSerializer, request)
        return Response(NewWebhookSerializer(delivery.create_webhook(**params)).data, 201)

    @extend_schema(request=WebhookEventsSerializer)
    @action(["post"], detail=True)
    def events(self, request: Request, **kwargs: Any) -> Response:
        """Choose the events that it gets."""
        webhook = self.get_object()
        webhook.events = sorted(set(validate_request(WebhookEventsSerializer, request)["events"]))
        webhook.save(update_fields=["events"])
        return Response(WebhookSerializer(webhook).data)

    @extend_schema(responses=DeliverySerializer(many=True))
    @action(["get"], detail=True)
    def deliveries(self, request: Request, **kwargs: Any) -> Response:
        """The messages of the last 30 days."""
        page = self.paginate_queryset(self.get_object().deliveries.all())
        return self.get_paginated_response(DeliverySerializer(page, many=True).data)

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["post"], detail=True)
    def test(self, request: Request, **kwargs: Any) -> Response:
        """Have a worker send a test message."""
        return Response(DeliverySerializer(delivery.enqueue_ping(self.get_object())).data, 202)

    @extend_schema(request=None, responses={202: ResentSerializer})
    @action(["post"], detail=True)
    def resend(self, request: Request, **kwargs: Any) -> Response:
        """Send again every message that hasn't arrived."""
        return Response({"resent": delivery.requeue_undelivered(self.get_object())}, 202)
