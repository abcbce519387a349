"""The OpenAPI schema, extended with the error responses common to all endpoints."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.views import SpectacularAPIView

from mediaindex.accounts.authentication import BearerAuthentication

view = SpectacularAPIView.as_view()

_JSON = "application/json"
_PROBLEM = {"$ref": "#/components/schemas/Problem"}
_ERROR_RESPONSES = {
    "400": ("The request is malformed. Keys name the fields at fault.", {"type": "object"}),
    "401": ("Not signed in.", _PROBLEM),
    "403": ("The account's role doesn't allow this.", _PROBLEM),
    "404": ("There is no such thing.", _PROBLEM),
    "429": ("Too many wrong passwords. See `Retry-After`.", _PROBLEM),
    "503": ("The installation can't do this just now.", _PROBLEM),
}


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def add_error_responses(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    for operations in result["paths"].values():
        for operation in operations.values():
            for status, (description, schema) in _ERROR_RESPONSES.items():
                response = {"description": description, "content": {_JSON: {"schema": schema}}}
                operation["responses"].setdefault(status, response)
            # Document JSON only. Form data is accepted, but can't encode null or an empty list.
            body = operation.get("requestBody", {})
            if _JSON in body.get("content", ()):
                body["content"] = {_JSON: body["content"][_JSON]}
    return result
