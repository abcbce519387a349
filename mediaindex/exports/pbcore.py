"""PBCore 2.1: a programme with its rating and advisory, and a timed part for each scene."""

from xml.etree.ElementTree import Element

from mediaindex.catalogue import frames
from mediaindex.exports import annotations
from mediaindex.exports.programmes import Programme
from mediaindex.exports.xml_text import add_element, serialize_document
from mediaindex.models import Movie, Scene
from mediaindex.models.catalogue import MediaKind

_NAMESPACE = "http://www.pbcore.org/PBCore/PBCoreNamespace.html"
_MEDIA_TYPES: dict[str, str] = {
    MediaKind.VIDEO: "Moving Image",
    MediaKind.SOUND: "Sound",
    MediaKind.STILL: "Static Image",
}


def write_pbcore(programme: Programme) -> str:
    """The schema fixes the order of the elements."""
    movie, root = programme.movie, Element("pbcoreDescriptionDocument", xmlns=_NAMESPACE)
    if movie.year:
        add_element(root, "pbcoreAssetDate", movie.year, dateType="created")
    if movie.identifier:
        add_element(root, "pbcoreIdentifier", movie.identifier, source="House")
    add_element(root, "pbcoreIdentifier", movie.id, source="mediaindex")
    add_element(root, "pbcoreTitle", movie.title)
    notes = annotations.list_programme_annotations(programme)
    for kind, text in notes:
        if kind in ("Review status", "Advisory"):
            add_element(root, "pbcoreDescription", text, descriptionType=kind)
    if rating := programme.rating:
        add_element(root, "pbcoreAudienceRating", rating.name, source=annotations.RATING_SYSTEM)
    _add_instantiation(root, movie)
    for kind, text in notes:
        add_element(root, "pbcoreAnnotation", text, annotationType=kind)
    for scene in programme.scenes:
        _add_part(root, programme, scene)
    return serialize_document(root)


def _add_instantiation(root: Element, movie: Movie) -> None:
    element = add_element(root, "pbcoreInstantiation")
    add_element(element, "instantiationIdentifier", movie.checksum, source="SHA-256")
    add_element(element, "instantiationLocation", movie.path or "")
    add_element(element, "instantiationMediaType", _MEDIA_TYPES[movie.kind])
    add_element(element, "instantiationFileSize", movie.size_bytes, unitsOfMeasure="byte")
    add_element(element, "instantiationTimeStart", movie.timecode.format_time(0))
    add_element(element, "instantiationDuration", f"PT{movie.duration_s:.3f}S")


def _add_part(root: Element, programme: Programme, scene: Scene) -> None:
    movie = programme.movie
    start, end = frames.format_frames(movie, frames.to_frames(movie, scene.span))
    rate = f"{float(movie.timecode.rate):.5g}"
    part = add_element(
        root,
        "pbcorePart",
        startTime=start,
        endTime=end,
        timeAnnotation=f"Source timecode at {rate} frames a second. The end is exclusive.",
        partType=scene.state,
    )
    title = annotations.format_scene_title(scene)
    add_element(part, "pbcoreIdentifier", f"{movie.id}/{start}", source="mediaindex")
    add_element(part, "pbcoreTitle", title)
    for kind, text in annotations.iter_subjects(programme, scene):
        add_element(part, "pbcoreSubject", text, source=kind)
    add_element(part, "pbcoreDescription", scene.note or title)
    for kind, text in annotations.list_scene_annotations(scene):
        add_element(part, "pbcoreAnnotation", text, annotationType=kind)
