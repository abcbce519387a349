"""The pages that preview and import spreadsheets and labels. Their forms call the API."""

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from analysis.core import tables
from analysis.core.text_encoding import ENCODING_LABELS
from mediaindex.accounts.access import get_request_user, require_admin
from mediaindex.libraries.metadata_import import matching

PAGE_SIZE = 100
_ENCODINGS = ENCODING_LABELS | {
    "iso8859-15": "ISO-8859-15 (Western)",
    "cp850": "DOS 850 (Western)",
    "cp852": "DOS 852 (Central European)",
    "cp866": "DOS 866 (Cyrillic)",
    "mac-latin2": "Mac (Central European)",
    "mac-cyrillic": "Mac (Cyrillic)",
}
_FORM_CONTEXT = {"encodings": _ENCODINGS, "max_bytes": tables.MAX_BYTES}


@require_safe
def show_sheet_import(request: HttpRequest) -> HttpResponse:
    if not get_request_user(request).can_ingest:
        raise PermissionDenied("This needs the ingester or admin role.")
    rows = matching.get_pending_rows().order_by("-error_message", "-id")
    context = _FORM_CONTEXT | {"rows": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))}
    return render(request, "mediaindex/imports/sheet.html", context)


@require_safe
@require_admin
def show_label_import(request: HttpRequest) -> HttpResponse:
    context = _FORM_CONTEXT | {"is_upload": request.GET.get("from") != "server"}
    return render(request, "mediaindex/imports/labels.html", context)
