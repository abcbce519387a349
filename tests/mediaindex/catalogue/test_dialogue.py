import os

import pytest

from analysis.decoding.subtitles import Cue, SubtitleTrack
from mediaindex.catalogue import dialogue, discovery, movies, sidecars
from mediaindex.dialogue.summary import DialogueSummary
from mediaindex.search import ConceptFilter, Query, Search, Unit
from tests.support.masters import add_master
from tests.support.movies import add_movie, build_features, score_movie
from tests.support.numbered import MPEG2, write_numbered
from tests.support.speech import build_stl

SHOTS = [{}, {"violence": 0.8, "fire": 0.7}, {}]


def search_dialogue(words, **query):
    hits = Search(Query(dialogue=words, **query)).get_page().hits
    return [(hit.movie.title, hit.start_s, *(line.text for line in hit.lines)) for hit in hits]


def write_srt(path, text, hour="00"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"1\n{hour}:00:02,100 --> {hour}:00:03,000\n{text}\n")
    return path


def add_movie_at(path, version):
    path.touch()
    return add_movie(path, version, SHOTS)


def scan_sidecars(directory):
    sidecars.reconcile_sidecars(
        directory, discovery.DirectoryWalker(str(directory), {}).run().subtitles
    )


def test_words_are_found_whatever_their_accents_case_or_script(version):
    movie = add_movie("a.mxf", version, SHOTS)
    add_movie("mute.mxf", version, SHOTS)
    gun, tokyo = "Drop the gun...NOW, Zoë! Don’t/won’t.", "東京へ行きます"
    cues = [Cue(0.2, 1, "The gun? Drop it."), Cue(2.5, 3.5, gun), Cue(4.1, 9, tokyo)]
    dialogue.store_embedded(movie, [SubtitleTrack("en", cues)])

    assert [start for _, start, _ in search_dialogue("GUN drop")] == [2.5, 0.2]
    for words in ("zoe", "now", "don't", '"drop the gun"', "“the gun now”"):
        assert search_dialogue(words) == [("a", 2.5, gun)], words
    assert search_dialogue("東京") == [("a", 4.1, tokyo)]
    assert search_dialogue("gu") == search_dialogue("' | !") == search_dialogue("gun 東京") == []
    assert search_dialogue("gun", all_of=(ConceptFilter("fire"),)) == [("a", 2.5, gun)]
    assert search_dialogue("gun", chosen_unit=Unit.SEGMENT) == [("a", 2, gun)]
    assert search_dialogue("gun", chosen_unit=Unit.FILM) == [("a", 0, cues[0].text, gun)]
    assert Search(Query(dialogue="x")).coverage.describe() == ["1 film has no subtitles to search."]

    movies.replace_decoded_data(movie, build_features(3), 1)
    score_movie(movie, version, SHOTS)
    assert search_dialogue("zoe") == [("a", 2.5, gun)]


@pytest.mark.parametrize("by_scan", [False, True])
def test_sidecars_are_matched_to_their_movie(version, tmp_path, by_scan):
    indexed_movies = [add_movie_at(tmp_path / name, version) for name in ("Été.mxf", "Été.2.mxf")]
    matching_names = ["Été.srt", "ÉTÉ.EN.SRT", "E\u0301te\u0301.pt-BR.forced.vtt", "Été_fra.srt"]
    matching_names += ["Été.mxf.srt", "Été (English).srt", "Subs/Été.de.srt"]
    for index, name in enumerate([*matching_names, "Été.2.en.srt", "Été 3.srt", "._Été.srt"]):
        write_srt(tmp_path / name, f"hello {index}")
    for movie in indexed_movies:
        if by_scan:
            scan_sidecars(tmp_path)
        else:
            sidecars.store_all(movie, sidecars.read_sidecars(movie.path, movie))

    paired = [{s.path for s in movie.subtitles.all()} for movie in indexed_movies]
    assert paired == [{tmp_path / name for name in matching_names}, {tmp_path / "Été.2.en.srt"}]


def test_a_scan_syncs_added_changed_and_deleted_sidecars(
    version, tmp_path, django_assert_num_queries
):
    add_movie_at(tmp_path / "a.mxf", version)
    scan_sidecars(tmp_path)
    file = write_srt(tmp_path / "a.srt", "first")
    scan_sidecars(tmp_path)
    assert search_dialogue("first") == [("a", 2.1, "first")]
    with django_assert_num_queries(1):
        scan_sidecars(tmp_path)

    os.utime(write_srt(file, "later", hour="10"), ns=(1, 1))  # cue times in source timecode
    scan_sidecars(tmp_path)
    assert (search_dialogue("first"), search_dialogue("later")) == ([], [("a", 2.1, "later")])

    file.write_text("No times here.")
    scan_sidecars(tmp_path)
    assert "1 subtitle track could not be read." in Search(Query(dialogue="x")).coverage.describe()

    write_srt(file, "last")
    scan_sidecars(tmp_path)
    file.unlink()
    scan_sidecars(tmp_path)
    assert search_dialogue("last") == []


def test_an_stl_beside_an_mxf_lands_on_its_frame(version, tmp_path):
    path = write_numbered(tmp_path / "a.mxf", 100, *MPEG2, "-timecode", "09:59:59:00")
    movie = add_master(path, version, {})
    (tmp_path / "a.stl").write_bytes(build_stl([("10:00:01:07", "10:00:02:00", b"Drop it.")]))
    (tmp_path / "a.xml").write_text("<metadata/>")
    scan_sidecars(tmp_path)
    (hit,) = Search(Query(dialogue="dropped")).get_page().hits
    assert (hit.timecode_in, hit.timecode_out, hit.start_s) == ("10:00:01:07", "10:00:02:00", 2.28)
    assert [str(track) for track in DialogueSummary(movie).tracks] == ["a.stl"]
