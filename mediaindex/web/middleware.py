"""Host header validation, and access per library."""

from collections.abc import Callable, Iterator
from typing import cast

from django.http import (
    HttpRequest,
    HttpResponseBase,
    HttpResponsePermanentRedirect,
    StreamingHttpResponse,
)
from django.middleware.common import CommonMiddleware

from mediaindex.models import User
from mediaindex.models.visibility import GetGroups, restrict_libraries

PROBES = ("/healthz", "/readyz")


class KnownHostsMiddleware(CommonMiddleware):
    """Reject unknown Host headers, except for health probes, which connect by IP address."""

    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        return None if request.path in PROBES else super().process_request(request)


class LibraryAccessMiddleware:
    """Limit every query of a request to the libraries that its user may see."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        def get_groups() -> list[str] | None:
            return request.user.get_library_groups() if isinstance(request.user, User) else []

        with restrict_libraries(get_groups):
            response = self._get_response(request)
        if isinstance(response, StreamingHttpResponse):
            chunks = cast("Iterator[bytes]", response.streaming_content)
            response.streaming_content = _iter_restricted(chunks, get_groups)
        return response


def _iter_restricted(chunks: Iterator[bytes], get_groups: GetGroups) -> Iterator[bytes]:
    """Restrict each step separately, since one thread produces several users' exports in turn."""
    while True:
        with restrict_libraries(get_groups):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk
