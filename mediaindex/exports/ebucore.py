"""EBUCore 1.10: a programme with its rating and advisory, and a timed part for each scene."""

from xml.etree.ElementTree import Element

from mediaindex import __version__
from mediaindex.catalogue import frames
from mediaindex.exports import annotations
from mediaindex.exports.programmes import Programme
from mediaindex.exports.xml_text import add_element, serialize_document
from mediaindex.models import Movie, Scene

_ROOT_ATTRIBUTES = {
    "xmlns": "urn:ebu:metadata-schema:ebucore",
    "xmlns:dc": "http://purl.org/dc/elements/1.1/",
    "version": "1.10",
    "writingLibraryName": "mediaindex",
    "writingLibraryVersion": __version__,
}


def write_ebucore(programme: Programme) -> str:
    movie, root = programme.movie, Element("ebuCoreMain", _ROOT_ATTRIBUTES)
    core = add_element(root, "coreMetadata")
    _add_dublin_core(core, "title", movie.title)
    for kind, text in annotations.list_programme_annotations(programme):
        _add_dublin_core(core, "description", text, kind)
    if movie.year:
        add_element(add_element(core, "date"), "produced", year=f"{movie.year:04}")
    _add_format(core, movie)
    for kind, text in (("House", movie.identifier), ("SHA-256", movie.checksum)):
        if text:
            _add_dublin_core(core, "identifier", text, kind)

    sign_off, rating = programme.sign_off, programme.rating
    element = add_element(
        core,
        "audienceRating",
        ratingSystem=annotations.RATING_SYSTEM,
        reason=sign_off and sign_off.advisory,
        notRated=None if rating else "true",
    )
    if rating:
        add_element(element, "ratingValue", rating.name)
    for number, scene in enumerate(programme.scenes, 1):
        _add_part(core, programme, scene, number)
    return serialize_document(root)


def _add_format(core: Element, movie: Movie) -> None:
    element = add_element(core, "format")
    _add_timecode(element, "start", movie, movie.timecode.format_time(0))
    add_element(add_element(element, "duration"), "normalPlayTime", f"PT{movie.duration_s:.3f}S")
    if movie.path:
        add_element(element, "fileSize", movie.size_bytes)
        add_element(element, "fileName", movie.path.name)


def _add_part(core: Element, programme: Programme, scene: Scene, number: int) -> None:
    movie = programme.movie
    part = add_element(core, "part", partNumber=number, typeLabel=scene.state)
    _add_dublin_core(part, "title", annotations.format_scene_title(scene))
    for kind, text in annotations.iter_subjects(programme, scene):
        _add_dublin_core(part, "subject", text, kind)
    for kind, text in annotations.list_scene_annotations(scene):
        _add_dublin_core(part, "description", text, kind)
    scene_frames = frames.to_frames(movie, scene.span)
    _add_timecode(part, "partStartTime", movie, frames.format_frames(movie, scene_frames)[0])
    duration = add_element(part, "partDuration")
    add_element(duration, "editUnitNumber", len(scene_frames), **_get_rate_attributes(movie))


def _add_dublin_core(parent: Element, tag: str, text: str, kind: str = "") -> None:
    add_element(add_element(parent, tag, typeLabel=kind), f"dc:{tag}", text)


def _add_timecode(parent: Element, tag: str, movie: Movie, timecode: str) -> None:
    attributes = _get_rate_attributes(movie) | {"dropframe": str(movie.drop_frame).lower()}
    add_element(add_element(parent, tag), "timecode", timecode, **attributes)


def _get_rate_attributes(movie: Movie) -> dict[str, object]:
    """EBUCore states 29.97 as 30 with a factor of 1000/1001."""
    timecode = movie.timecode
    factor = timecode.rate / timecode.nominal_rate
    return {
        "editRate": timecode.nominal_rate,
        "factorNumerator": factor.numerator,
        "factorDenominator": factor.denominator,
    }
