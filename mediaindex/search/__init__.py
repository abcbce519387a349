"""Search, shared by the page, the API, the command line and exports."""

from mediaindex.models.search import Unit
from mediaindex.search.execution import Search, SearchPage
from mediaindex.search.form import SearchForm
from mediaindex.search.hits import Hit
from mediaindex.search.query import ConceptFilter, Query

__all__ = ["ConceptFilter", "Hit", "Query", "Search", "SearchForm", "SearchPage", "Unit"]
