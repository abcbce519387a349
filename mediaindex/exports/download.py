"""Wrap an export in an HTTP response, for the pages and the API."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from mediaindex.exports.formats import Export


def build_response(export: Export) -> StreamingHttpResponse:
    charset = "; charset=utf-8" if export.content_type.startswith("text/") else ""
    disposition = content_disposition_header(as_attachment=True, filename=export.name)
    return StreamingHttpResponse(
        export.chunks,
        content_type=export.content_type + charset,
        headers={"Content-Disposition": disposition or ""},
    )
