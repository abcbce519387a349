"""Create a movie's rows from its features: media fields, shots and shot embeddings."""

from typing import Any

from analysis.core.media import DECODER_REVISION
from analysis.features.record import Features
from mediaindex.catalogue import dialogue, embeddings
from mediaindex.catalogue.discovery import File
from mediaindex.core import storage
from mediaindex.core.text import to_printable
from mediaindex.models import FeatureSet, Movie, Shot


def add_movie(
    file: File, checksum: str, features: Features, features_size_bytes: int, title: str = ""
) -> Movie:
    movie = Movie.objects.create(
        checksum=checksum,
        title=to_printable(title or file.path.stem),
        size_bytes=file.size_bytes,
        **_get_media_fields(features),
    )
    _add_features(movie, features, features_size_bytes)
    return movie


def replace_decoded_data(movie: Movie, features: Features, features_size_bytes: int) -> None:
    """Replace all data derived from decoding. Store a new result in the same transaction."""
    lock_movie(movie)
    fields = _get_media_fields(features)
    for field, value in fields.items():
        setattr(movie, field, value)
    movie.save(update_fields=list(fields))
    stored_cues = dialogue.detach_cues(movie)
    movie.results.all().delete()
    movie.shots.all().delete()
    movie.feature_sets.all().delete()
    _add_features(movie, features, features_size_bytes)
    for subtitles, cues in stored_cues:
        dialogue.store_cues(subtitles, cues)


def _get_media_fields(features: Features) -> dict[str, Any]:
    info, selection = features.info, features.selection
    return {
        "kind": info.kind,
        "duration_s": features.duration_s,
        "width": info.width,
        "height": info.height,
        "has_sound": info.has_audio,
        "sound_streams": selection.audio_streams if selection else list(info.sound_streams),
        "streams": selection.to_report() if selection else None,
        "decoder_revision": DECODER_REVISION,
        "container": info.container,
        "picture_codec": info.picture_codec or "",
        "sound_codec": info.sound_codec or "",
        "rate_numerator": info.timecode.rate.numerator,
        "rate_denominator": info.timecode.rate.denominator,
        "start_frame": info.timecode.start_frame,
        "drop_frame": info.timecode.drop_frame,
        "has_timecode": info.has_timecode,
        "problem": to_printable(features.error_message or ""),
    }


def _add_features(movie: Movie, features: Features, size_bytes: int) -> None:
    FeatureSet.objects.create(
        movie=movie,
        settings_key=features.settings.key,
        picture_encoder=embeddings.get_encoder_name(features.settings.picture_encoder),
        file=storage.get_features_name(movie.checksum, features.settings.key),
        size_bytes=size_bytes,
    )
    Shot.objects.bulk_create(
        Shot(movie=movie, number=number, **shot._asdict())
        for number, shot in enumerate(features.shots, 1)
    )
    embeddings.replace_embeddings(movie, features)


def lock_movie(movie: Movie) -> None:
    """Block other reviewers and scoring jobs from `movie` until the transaction ends."""
    Movie.objects.select_for_update(no_key=True).values("id").get(id=movie.id)
