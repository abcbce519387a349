"""The Files page. Its buttons and dialogs call the API."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from mediaindex.libraries import file_filter
from mediaindex.models import Library, Status

PAGE_SIZE = 100


@require_safe
def show_files(request: HttpRequest) -> HttpResponse:
    filter_set = file_filter.FileFilter(
        request.GET, file_filter.get_files().select_related("movie")
    )
    files = filter_set.qs.order_by("path") if filter_set.is_valid() else filter_set.queryset.none()
    context = {
        "files": Paginator(files, PAGE_SIZE).get_page(request.GET.get("page")),
        "chosen": filter_set.form.cleaned_data,
        "errors": filter_set.errors,
        "statuses": Status.choices,
        "libraries": Library.objects.order_by("name"),
    }
    return render(
        request, "mediaindex/files.html", context, status=400 if filter_set.errors else 200
    )
