"""Locate the PostgreSQL and pgvector binaries, downloading them from conda-forge if needed."""

import asyncio
import logging
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from mediaindex.core import config
from mediaindex.core.errors import SetupError

logger = logging.getLogger(__name__)

# A data directory is compatible only with the major version that created it.
MAJOR_VERSION = 18
PACKAGES = (f"postgresql={MAJOR_VERSION}", "pgvector>=0.8")


def find_or_install() -> Path:
    """Return the directory that contains `initdb` and `pg_ctl`."""
    if supplied := config.get_postgres_dir():
        if not (supplied / "bin/pg_ctl").exists():
            raise SetupError(f"MEDIAINDEX_POSTGRES_DIR is {supplied}, which has no bin/pg_ctl.")
        return supplied / "bin"

    prefix = config.get_home_dir() / "postgres" / f"programs-{MAJOR_VERSION}"
    complete = prefix / ".complete"
    if not complete.exists():
        _install_programs(prefix)
        complete.touch()
    return prefix / "bin"


def _install_programs(prefix: Path) -> None:
    logger.info("Downloading PostgreSQL %d and pgvector (about 42 MB, once)", MAJOR_VERSION)
    shutil.rmtree(prefix, ignore_errors=True)
    umask = os.umask(0o022)  # the server may run under another account
    try:
        with tempfile.TemporaryDirectory(dir=prefix.parent) as cache:
            asyncio.run(download_packages(PACKAGES, prefix, Path(cache)))
    except Exception as error:  # rattler's errors share no base class
        specs = " ".join(f"'{package}'" for package in PACKAGES)
        raise SetupError(
            f"Could not get {specs} from {config.get_conda_channel()}: {error}\n"
            f"To supply them from a folder, run `micromamba create -p DIR -c conda-forge {specs}` "
            "where there is a connection, copy DIR to the same path here and set "
            "MEDIAINDEX_POSTGRES_DIR=DIR. Or set DATABASE_URL to a PostgreSQL that has pgvector."
        ) from error
    finally:
        os.umask(umask)


async def download_packages(specs: Sequence[str], prefix: Path, cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        [config.get_conda_channel()],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index", show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=True)
