"""Cursor pagination by id, which is stable under concurrent inserts and deletes."""

from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request

from mediaindex.core.api.validation import validate_request

MAX_LIMIT = 1000


class LimitSerializer(serializers.Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=MAX_LIMIT, default=100)


class IdCursorPagination(CursorPagination):
    ordering = "id"
    page_size_query_param = "limit"

    def get_page_size(self, request: Request) -> int:
        return validate_request(LimitSerializer, request)["limit"]

    def decode_cursor(self, request: Request) -> Cursor | None:
        cursor = super().decode_cursor(request)
        position = str(cursor.position or 0) if cursor else "0"
        if not position.isdecimal() or len(position) > 18:
            raise NotFound(self.invalid_cursor_message)
        return cursor

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        cursor, limit = super().get_schema_operation_parameters(view)
        limit["schema"] |= {"minimum": 1, "maximum": MAX_LIMIT}
        return [cursor, limit]


class DescendingIdCursorPagination(IdCursorPagination):
    ordering = "-id"
