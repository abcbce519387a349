"""Map service exceptions to HTTP responses."""

from typing import Any

from django.core.exceptions import RequestDataTooBig, ValidationError
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from mediaindex.accounts.signin import TooManyAttemptsError
from mediaindex.core.errors import ConflictError, SetupError
from mediaindex.models import Movie
from mediaindex.scoring.registry import StateConflictError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case ConflictError():
            return Response({"detail": str(error)}, status=409)
        case Movie.DoesNotExist():  # purged during the request
            error = exceptions.NotFound()

        case StateConflictError():
            return Response({"detail": error.message}, status=409)
        case SetupError():
            return Response({"detail": str(error)}, status=503)
        case TooManyAttemptsError():
            error = exceptions.Throttled(error.wait_s, "Too many wrong passwords.")
        case ValidationError():
            error = exceptions.ValidationError(serializers.as_serializer_error(error))
        case RecursionError() | RequestDataTooBig():
            error = exceptions.ParseError("The request is too large, or too deeply nested.")
    return exception_handler(error, context)
