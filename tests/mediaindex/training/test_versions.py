"""Labels, promotion and re-scoring on synthetic features. Jobs run in the test's thread."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db.models.functions import Now

from analysis.core import archive
from analysis.core.errors import FormatError
from analysis.core.feature_settings import Pretrained
from analysis.models import AudioSvm, exchange
from analysis.training.labels import LabelError
from mediaindex.core import storage
from mediaindex.jobs import lifecycle
from mediaindex.models import (
    Concept,
    Decision,
    Job,
    Label,
    Location,
    ModelVersion,
    Movie,
    Promotion,
    Result,
    Scene,
    SearchIndexEntry,
    SignOff,
    Track,
    TrainingFile,
)
from mediaindex.purging import erasure
from mediaindex.purging.targets import PurgeTarget
from mediaindex.review import scenes
from mediaindex.scoring import registry
from mediaindex.scoring.features import FeatureRequirements
from mediaindex.search import embedder
from mediaindex.training import (
    candidates,
    comparisons,
    concepts,
    promotion,
    rescoring,
    time_slice,
    transfer,
)
from mediaindex.training.labels import dataset, importing
from tests.support.jobs import run_queued_jobs
from tests.support.media import run_ffmpeg
from tests.support.numbered import write_numbered
from tests.support.stored_features import add_movie_with_features, with_positive_fraction


def register_calibrated_candidate(name, fraction=0.2):
    starter = registry.load_version(registry.get_version("fusion-1"))
    return registry.register_version(with_positive_fraction(fraction, starter, name).to_bytes())


def get_current_version_names():
    current = Result.objects.filter(is_current=True).order_by("movie")
    return list(current.values_list("version__name", flat=True))


def get_index_rows():
    rows = SearchIndexEntry.objects.exclude(unit=1).order_by("unit", "item", "slot")
    return list(rows.values_list("unit", "item", "slot", "score", "state"))


def upload_labels(text, name="labels.csv"):
    return importing.import_upload(io.BytesIO(text.encode()), name, "ada")


def create_decision(movie, user, start_s, end_s, verdict, **fields):
    span = {"start_s": start_s, "end_s": end_s}
    fields = span | {"stands": True} | fields
    Decision.objects.create(movie=movie, verdict=verdict, reviewer=user, **fields)
    scenes.rebuild_scenes(movie)


def get_only_labelled_movie():
    (labelled,) = dataset.load_labelled_movies()
    return labelled.to_training_movie(
        FeatureRequirements.from_model(registry.load_version(registry.get_production_version()))
    )


@pytest.fixture
def stored_movies(version):
    return [add_movie_with_features(f"film {index}.mxf", 60, index) for index in range(3)]


def test_a_label_import_is_atomic_and_a_repeat_replaces_it(stored_movies, tmp_path):
    write_numbered(tmp_path / "own.mp4", 100)
    table, header = tmp_path / "spans.csv", "file,start,end,concept\nFilm 0,1,2,fire\n"
    table.write_text(f"{header}own.mp4,00:00:01:00,00:00:09:00,fire\nlost.mp4,1,2,fire\n")
    with pytest.raises(LabelError) as error:
        importing.import_paths([table], "ada")
    assert [message.split(", ", 1)[1] for message in error.value.messages] == [
        "line 3: it ends at 9 s, and the film at 4.0 s.",
        "line 4: there is no file 'lost.mp4', and no such film in the catalogue.",
    ]
    assert not Label.objects.exists()

    table.write_text(f"{header}own.mp4,00:00:01:00,00:00:02:05,fire\n")
    assert [importing.import_paths([table], "ada").unchanged for _ in range(2)] == [0, 2]
    assert list(Label.objects.order_by("id").values_list("movie", "start_s", "end_s")) == [
        (stored_movies[0].id, 1, 2),
        (None, 1, 2.2),
    ]
    assert (TrainingFile.objects.count(), Movie.objects.count(), Location.objects.count()) == (
        1,
        3,
        3,
    )

    table.write_text(header)
    importing.import_paths([table], "ada")
    assert (Label.objects.count(), TrainingFile.objects.count()) == (1, 0)


def test_mediaeval_labels_match_their_movie_and_scale_to_its_frame_rate(version, tmp_path):
    root = tmp_path / "set"
    (root / "annotations").mkdir(parents=True)
    run_ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x36:r=24:d=6", root / "the long night.mp4")
    (root / "annotations/TheLongNight_violence.txt").write_bytes(b"48 95\r\n\r\n")
    (root / "annotations/TheLongNight_blood.txt").touch()
    assert "stretched by 4.2%" in importing.import_paths([root], "ada").notes[0]
    labelled_movie = get_only_labelled_movie()
    assert (labelled_movie.labels[0].span, labelled_movie.exhaustive) == (
        (2, 4),
        {"violence", "blood"},
    )


def test_decisions_override_labels_and_only_a_sign_off_makes_them_exhaustive(
    stored_movies, admin_user
):
    movie = stored_movies[0]
    upload_labels("file,start,end,concept\nfilm 0.mxf,0,10,violence\n")
    create_decision(movie, admin_user, 5, 15, "rejected")
    create_decision(movie, admin_user, 20, 25, "acceptable", concepts=["fire"])
    create_decision(movie, admin_user, 30, 35, "confirmed", stands=False)
    labelled_movie = get_only_labelled_movie()
    np.testing.assert_equal(
        labelled_movie.get_targets("violence")[[2, 12, 42, 62]], [1, 0, 1, np.nan]
    )
    np.testing.assert_equal(labelled_movie.get_targets("fire")[[12, 42]], [np.nan, 1])
    assert not labelled_movie.is_complete("violence")

    signed = {
        "reviewer": admin_user,
        "signed_at": Now(),
        "version": registry.get_production_version(),
    }
    SignOff.objects.create(movie=movie, state="signed", not_analysed=[], **signed)
    assert get_only_labelled_movie().get_targets("violence")[62] == 0

    Movie.objects.filter(id=movie.id).update(problem="it is damaged")
    movie.results.update(picture_spans=[[0, 50]])
    np.testing.assert_equal(
        get_only_labelled_movie().get_targets("violence")[[42, 62, 110]], [1, 0, np.nan]
    )


@pytest.mark.parametrize("duration_s", [1.02, 1.64, 2.2])
@pytest.mark.parametrize("times", [",", "0,{}"])
def test_a_label_on_a_whole_clip_completes_it_whatever_its_length(version, duration_s, times):
    add_movie_with_features("clip.mp4", duration_s, 0)
    upload_labels(f"file,start,end,concept\nclip,{times.format(duration_s)},violence\n")
    assert (get_only_labelled_movie().get_targets("violence") == 1).all()


def test_training_with_too_few_labels_is_rejected_before_queueing(stored_movies):
    upload_labels("file,start,end,concept\nfilm 0,0,10,violence\n")
    with pytest.raises(ValidationError, match="at least 10 labels, and there are 1"):
        candidates.start_training("fusion", "ada")
    with pytest.raises(ValidationError, match="at least 5 spans labelled violent"):
        candidates.start_training("audio-svm", "ada")


def test_promotion_requires_a_current_non_regressing_comparison_or_a_reason(stored_movies):
    same, insensitive = (
        register_calibrated_candidate("same"),
        register_calibrated_candidate("blind", 1e-6),
    )
    promotion.promote_version(
        register_calibrated_candidate("first"), "ada", "to have something to compare with"
    )
    run_queued_jobs("rescore")
    found = Scene.objects.all()
    rows = "".join(f"{s.movie.title},{s.start_s},{s.end_s},violence,yes\n" for s in found)
    upload_labels(f"file,start,end,concept,exhaustive\n{rows}")
    with pytest.raises(ValidationError, match="has not been compared"):
        promotion.promote_version(same, "ada", " ")

    comparisons.start_comparison(insensitive, "ada")
    comparisons.start_comparison(same, "ada")
    run_queued_jobs("compare")
    with pytest.raises(ValidationError, match="It is worse: its F-score"):
        promotion.promote_version(insensitive, "ada")
    assert comparisons.get_current_comparison(insensitive).disagreements[0]["violent"] is True
    assert promotion.promote_version(same, "ada").objections == []
    assert comparisons.get_current_comparison(insensitive) is None

    comparisons.start_comparison(insensitive, "ada")
    run_queued_jobs("compare")
    assert comparisons.get_current_comparison(insensitive)
    upload_labels("file,concept\nfilm 1,no violence\n")
    assert comparisons.get_current_comparison(insensitive) is None


def test_rescoring_resumes_and_is_superseded_by_a_newer_promotion(stored_movies, monkeypatch):
    def stop_after_one(fraction):
        if fraction:
            raise InterruptedError

    promotion.promote_version(register_calibrated_candidate("b"), "ada", "why not")
    with pytest.raises(InterruptedError):
        run_queued_jobs("rescore", report_progress=stop_after_one)
    assert get_current_version_names() == ["b", "fusion-1", "fusion-1"]
    first = stored_movies[0].current_result.id
    lifecycle.release_worker_jobs(1)
    run_queued_jobs("rescore")
    assert (get_current_version_names(), stored_movies[0].current_result.id) == (["b"] * 3, first)

    later = register_calibrated_candidate("d")
    promotion.promote_version(register_calibrated_candidate("c"), "ada", "why not")
    monkeypatch.setattr(lifecycle, "RENEW_INTERVAL_S", 0)

    def promote_newer_version(fraction):
        if fraction and registry.get_production_version() != later:
            promotion.promote_version(later, "bob", "newer")

    with pytest.raises(lifecycle.LeaseLostError):
        run_queued_jobs("rescore", report_progress=promote_newer_version)
    run_queued_jobs("rescore")
    assert get_current_version_names() == ["d"] * 3
    assert not stored_movies[1].results.filter(version__name="c").exists()
    assert Result.objects.count() == 6  # the current and the previous result of each movie


def test_rescoring_yields_to_indexing_after_its_time_slice(stored_movies, monkeypatch):
    monkeypatch.setattr(time_slice, "TIME_SLICE_S", 0)
    promotion.promote_version(register_calibrated_candidate("b"), "ada", "why not")
    lifecycle.restart_jobs(Job.objects.filter(location__movie=stored_movies[0]))
    with pytest.raises(lifecycle.JobPostponedError):
        run_queued_jobs("rescore")


def test_a_rollback_is_immediate_and_keeps_decisions(stored_movies, admin_user):
    create_decision(stored_movies[0], admin_user, 5, 15, "confirmed")
    before = get_index_rows()
    promotion.promote_version(register_calibrated_candidate("b"), "ada", "why not")
    run_queued_jobs("rescore")
    assert get_index_rows() != before
    assert stored_movies[0].scenes.filter(state="confirmed", start_s=5, end_s=15).exists()

    for movie in stored_movies:  # so that nothing can be scored again
        default_storage.delete(movie.feature_sets.get().file.name)
    promotion.undo_promotion("bob")
    assert (get_current_version_names(), get_index_rows()) == (["fusion-1"] * 3, before)
    log = Promotion.objects.order_by("id").values_list("version__name", "by", "reason")
    assert list(log) == [("b", "ada", "why not"), ("fusion-1", "bob", "")]
    with pytest.raises(ValidationError, match="no promotion to roll back"):
        promotion.undo_promotion("bob")


def test_rescoring_skips_a_movie_that_is_purged_meanwhile(stored_movies):
    promotion.promote_version(register_calibrated_candidate("b"), "ada", "why not")

    def purge_second_movie(progress):
        if Movie.objects.filter(id=stored_movies[1].id).exists():
            erasure.purge_target(PurgeTarget.from_movie(stored_movies[1]), "ada", "")

    run_queued_jobs("rescore", report_progress=purge_second_movie)
    assert (get_current_version_names(), rescoring.get_status().error) == (["b", "b"], "")


def test_a_movie_missed_by_a_promotion_is_rescored_later(stored_movies):
    promotion.promote_version(register_calibrated_candidate("b"), "ada", "why not")
    run_queued_jobs("rescore")
    stored_movies[1].results.update(is_current=False)
    stored_movies[1].results.filter(version__name="fusion-1").update(is_current=True)
    rescoring.enqueue_if_outdated(stored_movies[1])
    run_queued_jobs("rescore")
    assert get_current_version_names() == ["b"] * 3


def test_a_movie_with_a_missing_source_keeps_its_results_and_is_reported(stored_movies):
    Location.objects.update(missing_since=Now())
    svm = AudioSvm(
        "svm", registry.load_version(registry.get_production_version()).settings, (), {}, {}
    )
    version, before = registry.register_version(svm.to_bytes()), get_index_rows()
    preview = promotion.preview_promotion(version)
    assert (preview.hours_to_decode, preview.films_missing) == (0.05, 3)
    assert len(preview.concepts_lost) == 10

    promotion.promote_version(version, "ada", "why not")
    run_queued_jobs("rescore")
    progress = rescoring.get_status()
    assert (get_current_version_names(), get_index_rows(), progress.behind) == (
        ["fusion-1"] * 3,
        before,
        0,
    )
    assert [failure.cause for failure in progress.holdouts] == ["its file is missing"] * 3


def test_a_custom_concept_persists_across_promotion_and_rollback(stored_movies, monkeypatch):
    shot = stored_movies[1].shots.get(number=4)
    monkeypatch.setattr(embedder, "embed_text", lambda *_: np.eye(768, dtype=np.float32)[0])
    draft = concepts.ConceptDraft("Riot police", examples=[shot.id])
    assert concepts.preview_concept(draft)[0].shot == shot
    with pytest.raises(ValidationError, match="built in"):
        concepts.add_concept(concepts.ConceptDraft("Car chase"), "ada")

    def get_peaks():
        tracks = Track.objects.filter(concept="riot-police", result__is_current=True)
        return list(tracks.order_by("result__movie").values_list("peak", flat=True))

    promotion.promote_version(register_calibrated_candidate("b"), "ada", "why not")
    run_queued_jobs("rescore")
    concepts.add_concept(draft, "ada")
    run_queued_jobs("rescore")
    assert (found := get_peaks())[1] > max(found[0], found[2])
    assert {"riot-police" in scene.scores for scene in Scene.objects.all()} == {True}
    promotion.undo_promotion("ada")
    assert get_peaks() == found
    for name in "cd":
        promotion.promote_version(register_calibrated_candidate(name), "ada", "why not")
        run_queued_jobs("rescore")
        assert get_peaks() == found

    concepts.remove_concept("riot-police")
    run_queued_jobs("rescore")
    assert not Concept.objects.filter(name="riot-police").exists()
    promotion.undo_promotion("ada")
    assert Scene.objects.exists()
    assert not Scene.objects.filter(scores__has_key="riot-police").exists()


def test_an_export_is_imported_once_under_an_unused_name(version):
    export_bytes = exchange.export_model(
        with_positive_fraction(0.1, registry.load_version(version), "fusion-1").to_bytes()
    )
    imported = [transfer.import_version(io.BytesIO(export_bytes), "ada")[0] for _ in range(2)]
    assert [(each.name, each.stage) for each in imported] == [("fusion-2", "candidate")] * 2
    assert transfer.export_version(imported[0]) == export_bytes
    assert registry.load_version(imported[0]).name == "fusion-2"


def test_a_damaged_or_incompatible_export_is_rejected(version):
    model, export_bytes = registry.load_version(version), transfer.export_version(version)
    key = max(model.weights, key=lambda name: model.weights[name].size)

    def export_modified(**changes):
        return exchange.export_model(replace(model, **changes).to_bytes())

    foreign = replace(model.settings, picture_encoder=Pretrained("someone/else", "0"))
    for data, message in (
        (export_bytes[:-1] + bytes([export_bytes[-1] ^ 1]), "checksum is wrong"),
        (export_bytes[:1000], "damaged"),
        (b"", "not a model export"),
        (archive.pack_archive("features", {}, {}), "it holds features"),
        (export_modified(weights=model.weights | {key: np.zeros(3)}), "don't fit"),
        (
            export_modified(weights={k: v * np.nan for k, v in model.weights.items()}),
            "not from 0 to 1",
        ),
        (export_modified(settings=foreign), "picture_encoder"),
        (export_modified(name="../x"), "name"),
    ):
        with pytest.raises(FormatError, match=message):
            exchange.unpack_export(data)
        with pytest.raises(ValidationError, match="refused"):
            transfer.import_version(io.BytesIO(data), "ada")
    assert ModelVersion.objects.count() == 1
    assert len(list(Path(default_storage.path(storage.get_weights_name(""))).parent.iterdir())) == 1


def test_training_routes_require_the_admin_role(version, client, django_user_model):
    client.force_login(django_user_model.objects.create(username="bob", role="reviewer"))
    pages = ["", "labels/", "concepts/", "concepts/new/", "versions/fusion-1/"]
    reads = ["models", "models/fusion-1/export", "production", "production/log", "training"]
    reads += ["labels", "label-imports", "concepts"]
    writes = ["training", "label-imports", "label-imports/upload", "concepts", "concept-preview"]
    writes += ["model-import", "models/fusion-1/promotion", "production/rollback"]
    responses = [client.get(f"/models/{page}") for page in pages]
    responses += [client.get(f"/api/{path}/") for path in reads]
    responses += [client.post(f"/api/{path}/") for path in writes]
    assert {response.status_code for response in responses} == {403}
