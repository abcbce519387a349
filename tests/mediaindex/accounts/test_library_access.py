"""A library that is limited to groups leaves no trace for anyone else."""

import io
import re
import zipfile
from pathlib import Path

import pytest
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.core.exceptions import ValidationError

from analysis.decoding.subtitles import Cue, SubtitleTrack
from mediaindex import urls
from mediaindex.accounts import tokens, users
from mediaindex.catalogue import dialogue
from mediaindex.exports.registry import FORMATS
from mediaindex.models import Job, Library, Location, Movie
from mediaindex.team import assignments, saved_searches
from tests.support.movies import add_movie

MARKER = "embargo"
SHOTS = [{"violence": 0.9, "fire": 0.9}, {}]


def create_user(name, role, groups=()):
    users.create_user(name, role, group_names=list(groups))
    return users.get_user_by_name(name)


@pytest.fixture
def hidden(version, ratings):
    """Return a movie of a limited library. An open movie also has a copy there."""
    library = Library.objects.create(name=MARKER, path=Path("/embargo"), groups=["legal"])
    hidden, shared = (add_movie(name, version, SHOTS) for name in ("embargo.mxf", "open.mxf"))
    hidden.locations.update(library=library, path=Path("/embargo/a.mxf"))
    Movie.objects.filter(id=hidden.id).update(
        collection=MARKER, details={MARKER: MARKER}, problem=MARKER
    )
    for name, movie, state in (
        ("copy", shared, "done"),
        ("new", None, "queued"),
        ("bad", None, "failed"),
    ):
        location = Location.objects.create(
            path=Path(f"/embargo/{name}.mxf"),
            library=library,
            movie=movie,
            size_bytes=1,
            modified_ns=1,
        )
        Job.objects.create(location=location, state=state, error=MARKER * (movie is None))
    shared.locations.filter(library=None).update(missing_since=library.created_at)
    for movie, text in ((hidden, f"kill you {MARKER}"), (shared, "kill you")):
        dialogue.store_embedded(movie, [SubtitleTrack("en", [Cue(0.5, 1.5, text)], "Track 1")])
    member = create_user("member", "reviewer", ["legal"])
    assignments.assign_movies(Movie.objects.all(), member, "member", reassign=True)
    saved_searches.save_search(member, "All", "", is_shared=True)
    return hidden


def list_paths(movie):
    patterns = {pattern for _, pattern, *_ in extract_views_from_urlpatterns(urls.urlpatterns)}
    templates = {simplify_regex(each) for each in patterns if not each.startswith("admin/")}
    ids = {
        movie.id,
        movie.scenes.get().id,
        movie.subtitles.get().id,
        *Location.objects.values_list("id", flat=True),
        Library.objects.get().id,
    }
    paths = {
        re.sub(r"<.*?>", str(id_), re.sub("<slug:.*?>", name, each.replace("<int:time_ms>", "500")))
        for each in templates - {"/api/schema/"}
        for id_ in ids
        for name in ([*FORMATS, "srt"] if "export/<" in each and id_ == movie.id else ["json"])
    }
    queries = ["unit=shot", "unit=film", "concept=fire", "dialogue=kill", "detail=x%3Dy"]
    queries += [f"like={movie.shots.first().id + offset}" for offset in (0, 2)]
    lists = ("/", "/api/search/", "/export/csv/")
    extras = ["/review/queue/?assignee=member", "/api/assignments/?assignee=member"]
    return [*sorted(paths), *(f"{path}?{query}" for path in lists for query in queries), *extras]


def find_leaks(client, user, movie):
    headers = {"authorization": f"Bearer {tokens.create_token(user, 'Test')[1]}"}
    leaks = []
    for path in list_paths(movie):
        client.logout() if path.startswith("/api/") else client.force_login(user)
        response = client.get(path, headers=headers)
        assert response.status_code < 500, path
        content = response.getvalue()
        if content.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
        is_own_page = re.match(rf"/(api/movies|films)/{movie.id}/", path)
        if MARKER.encode() in content.lower() or (is_own_page and response.status_code == 200):
            leaks.append(path)
    return leaks


def test_no_route_reveals_a_limited_library(client, hidden):
    assert find_leaks(client, create_user("outsider", "reviewer", ["news"]), hidden) == []
    revealed = find_leaks(client, users.get_user_by_name("member"), hidden)
    expected = ["/", "/files/", "/queue/", "/catalogue/", "/export/csv/", "/export/schedule-xlsx/"]
    assert {*expected, f"/api/movies/{hidden.id}/stills/500.jpg"} <= set(revealed)


def test_counts_and_changes_leave_it_out(client, hidden):
    outsider = create_user("outsider", "reviewer")
    client.force_login(outsider)
    found = client.get("/api/search/").json()
    assert (found["counts"]["total"], any(found["incomplete"].values())) == (1, False)
    assert client.get("/api/searches/").json()["results"][0]["hits"] == 1
    queue = client.get("/api/queue/").json()
    assert (queue["queued"], queue["done"], queue["failed"]) == (0, 1, 0)
    scene = {"start_s": 2.5, "end_s": 3}
    assert client.post(f"/api/movies/{hidden.id}/scenes/", scene).status_code == 404
    assert (
        client.post("/api/collections/rename/", {"name": MARKER, "new_name": "x"}).status_code
        == 409
    )
    with pytest.raises(ValidationError, match="can't see"):
        assignments.assign_movies(Movie.objects.all(), outsider, "member", reassign=True)

    client.force_login(create_user("robot", "ingester"))
    assert client.post("/api/queue/retry/").json() == {"retried": 0}
    assert "not inside a library" in client.post("/api/files/", {"path": "/embargo/a.mxf"}).text
    users.set_groups("robot", ["legal"])
    assert client.get("/api/search/").json()["counts"]["total"] == 2
