"""Finding the packages in a directory, and loading the source that a path names."""

from collections.abc import Callable, Iterator
from pathlib import Path

from analysis.backends import FileStat, get_backend
from analysis.sources import bluray, composition, dvd, hls, image_sequence, op_atom, p2
from analysis.sources.source import Source
from analysis.sources.tree import FileTree, Package

type Loader = Callable[[FileTree, Path], Source | None]

_FINDERS = (
    composition.find_package,
    p2.find_package,
    bluray.find_package,
    dvd.find_package,
    hls.find_package,
    image_sequence.find_package,
)
_LOADERS_BY_SUFFIX: dict[str, Loader] = {
    **dict.fromkeys((".xml", ".cpl"), composition.load_source),
    **dict.fromkeys((".ifo", *dvd.IMAGE_SUFFIXES), dvd.load_source),
    **dict.fromkeys((".mpls", ".bdmv"), bluray.load_source),
    ".m3u8": hls.load_source,
}
_STANDARD_DIRECTORIES = ("VIDEO_TS", "BDMV", "CONTENTS")


def iter_packages(tree: FileTree, directory: Path) -> Iterator[Package]:
    """Yield the packages that names reveal. `op_atom.find_package` has to read every MXF file."""
    return filter(None, (find_package(tree, directory) for find_package in _FINDERS))


def load_source(path: Path, tree: FileTree | None = None) -> Source:
    """Raise `PackageError` if `path` is a package that can't be indexed, or else `OSError`."""
    loader = _get_loader(path)
    return (loader and loader(tree or FileTree(), path)) or Source(path)


def stat_source(source: Source) -> FileStat:
    return source.status or get_backend(source.path).stat_file(str(source.path))


def list_source_paths(path: Path) -> list[Path]:
    """Return the paths of the movies in a package's directory, disc image or index file."""
    tree, suffix = FileTree(), path.suffix.lower()
    if path.is_dir():
        names = filter(None, (tree.find_name(path, name) for name in _STANDARD_DIRECTORIES))
        directories = [path, *(path / name for name in names)]
    elif suffix in (".ifo", ".bdmv") or _is_asset_map(path):
        directories = [path.parent]
    else:
        return dvd.list_title_paths(tree, path) if suffix in dvd.IMAGE_SUFFIXES else [path]
    packages = [package for each in directories for package in iter_packages(tree, each)]
    packages = packages or list(filter(None, [op_atom.find_package(tree, directories[0])]))
    return [each for package in packages for each in package.source_paths] or [path]


def _get_loader(path: Path) -> Loader | None:
    suffix = path.suffix.lower()
    if path.stem.endswith("#") and (suffix == ".mxf" or suffix in image_sequence.CODECS_BY_SUFFIX):
        return _load_file_set
    return composition.load_source if _is_asset_map(path) else _LOADERS_BY_SUFFIX.get(suffix)


def _is_asset_map(path: Path) -> bool:
    return path.name.lower() in map(str.lower, composition.ASSET_MAP_NAMES)


def _load_file_set(tree: FileTree, path: Path) -> Source | None:
    if path.name in tree.list_directory(path.parent).files:
        return None  # a file that really has such a name
    if path.suffix.lower() != ".mxf":
        return image_sequence.load_source(tree, path)
    is_p2 = path.parent.name.upper() == "VIDEO" and p2.is_card(tree, path.parent.parent)
    return (p2 if is_p2 else op_atom).load_source(tree, path)
