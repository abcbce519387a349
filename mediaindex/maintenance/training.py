"""Verify the stored features of training files."""

from collections.abc import Iterator
from functools import partial

from mediaindex.catalogue import pairing
from mediaindex.maintenance.finding import Finding
from mediaindex.models import TrainingFile
from mediaindex.scoring import integrity
from mediaindex.scoring.features import TrainingFileFeatureStore


def find_damaged_training_files(quick: bool) -> Iterator[Finding]:
    is_paired = pairing.is_paired()
    for training_file in TrainingFile.objects.order_by("id"):
        store = TrainingFileFeatureStore(training_file)
        paths = {key: store.get_file(key).path for key in training_file.keys}
        intact_keys = [
            key
            for key, path in paths.items()
            if (path.is_file() if quick else integrity.is_intact(store, key))
        ]
        if intact_keys == training_file.keys:
            continue
        create_finding = partial(
            Finding, "labelled", str(training_file.path), "its features are missing or damaged"
        )
        # In the wrong storage directory every file is missing, and the keys must not be dropped.
        if is_paired or any(path.parent.is_dir() for path in paths.values()):
            drop_keys = partial(
                TrainingFile.objects.filter(id=training_file.id).update, keys=intact_keys
            )
            yield create_finding("read it when needed", drop_keys)
        else:
            yield create_finding("check MEDIAINDEX_STORAGE_DIR")
