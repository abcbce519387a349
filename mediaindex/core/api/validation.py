"""Validate request data with a serializer, rejecting mismatched JSON types."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

# DRF coerces 0 to "0" and "yes" to true. In a JSON body, such a type mismatch is an error.
_JSON_TYPES: dict[type[serializers.Field], tuple[str, tuple[type, ...]]] = {
    serializers.CharField: ("a string", (str,)),
    serializers.BooleanField: ("true or false", (bool,)),
    serializers.IntegerField: ("a number", (int, float)),
    serializers.FloatField: ("a number", (int, float)),
}


def validate_request(
    serializer_class: type[serializers.Serializer], request: Request
) -> dict[str, Any]:
    """Return the validated query string (GET, HEAD) or body. Invalid input gives HTTP 400."""
    is_query = request.method in ("GET", "HEAD")
    serializer = serializer_class(data=request.query_params.dict() if is_query else request.data)
    serializer.is_valid(raise_exception=True)
    if not is_query and type(request.data) is dict:
        check_json_types(serializer, request.data)
    return serializer.validated_data


def check_json_types(serializer: serializers.Serializer, body: Mapping[str, Any]) -> None:
    for name, field in serializer.fields.items():
        for field_class, (type_name, types) in _JSON_TYPES.items():
            is_present = not field.read_only and body.get(name) is not None
            if is_present and isinstance(field, field_class) and type(body[name]) not in types:
                raise serializers.ValidationError({name: [f"This must be {type_name}."]})
