"""The download links of the search page and the movie page."""

from django.http import Http404, HttpRequest, HttpResponseBase
from django.views.decorators.http import require_safe

from mediaindex.core.errors import SetupError
from mediaindex.exports import download, formats
from mediaindex.exports.registry import FORMATS
from mediaindex.search import Search, SearchForm
from mediaindex.search.views.page import render_page, render_unavailable


@require_safe
def download_export(request: HttpRequest, format: str, pk: int | None = None) -> HttpResponseBase:  # noqa: A002
    if format not in FORMATS:
        raise Http404
    parameters = request.GET.copy()
    if pk is not None:
        parameters.appendlist("film", str(pk))
    form = SearchForm(parameters)
    if not form.is_valid():
        return render_page(request, form, status=404 if "film" in form.errors else 400)
    try:
        return download.build_response(formats.export_search(Search(form.to_query()), format))
    except SetupError as error:
        return render_unavailable(request, form, error)
