"""Runs searches through the form and through the command."""

from mediaindex.cli import search as command
from mediaindex.cli.parser import build_parser
from mediaindex.search import Search, SearchForm


def build_search(**parameters):
    lists = {name: [parameters[name]] for name in _LIST_PARAMETERS & parameters.keys()}
    form = SearchForm(parameters | lists)
    assert form.is_valid(), form.errors
    return Search(form.to_query())


_LIST_PARAMETERS = {"concept", "any", "none", "review", "not_analysed"}


def search_starts(**parameters):
    return [hit.start_s for hit in build_search(**parameters).get_page().hits]


def search_titles(**parameters):
    return sorted(
        hit.movie.title for hit in build_search(unit="film", **parameters).get_page().hits
    )


def run_search_command(*arguments):
    return command.run_command(build_parser().parse_args(["search", *arguments]))
