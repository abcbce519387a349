"""`verify --repair` deletes only from a storage directory that provably belongs to its database."""

import os
from argparse import Namespace

import pytest

from mediaindex.catalogue import pairing
from mediaindex.cli import verify
from mediaindex.core import config, storage
from mediaindex.models import StorageToken
from tests.support.stored_features import add_movie_with_features

FOREIGN_CHECKSUM = "f" * 64


def write_foreign_files():
    """Return the paths of a movie, a labelled file and weights that have no rows."""
    names = (
        storage.get_features_name(FOREIGN_CHECKSUM, "key"),
        storage.get_training_features_name(FOREIGN_CHECKSUM, "key"),
        storage.get_weights_name(FOREIGN_CHECKSUM),
    )
    for name in names:
        storage.save_file(name, b"content")
    return [config.get_storage_dir() / name for name in names]


def count_after_repair(paths):
    verify.run_command(Namespace(quick=True, repair=True, json=True, wait=False))
    return sum(path.exists() for path in paths)


@pytest.fixture
def paired(version):
    pairing.pair_if_consistent()
    assert pairing.is_paired()


def test_orphans_of_a_paired_directory_are_deleted(paired):
    add_movie_with_features("a.mxf", 3, 0)
    assert count_after_repair(write_foreign_files()) == 0


def test_a_new_database_deletes_nothing_in_a_used_directory(version):
    assert count_after_repair(write_foreign_files()) == 3


def test_another_database_deletes_nothing_in_a_paired_directory(paired):
    StorageToken.objects.update(value="another")
    assert count_after_repair(write_foreign_files()) == 3


def test_an_older_copy_of_the_database_deletes_nothing(paired):
    token_in_copy = StorageToken.objects.get()
    add_movie_with_features("a.mxf", 3, 0)
    token_in_copy.save()
    assert count_after_repair(write_foreign_files()) == 3


def test_nothing_is_deleted_once_a_second_database_has_written(paired):
    own_token = StorageToken.objects.get()
    StorageToken.objects.update(value="another")
    pairing.register_write()
    own_token.save()
    assert count_after_repair(write_foreign_files()) == 3


def test_an_installation_without_a_token_is_paired_once_it_accounts_for_every_path(version):
    add_movie_with_features("a.mxf", 3, 0)
    paths = write_foreign_files()
    assert count_after_repair(paths) == 3

    for path in paths:
        path.unlink()
    for path in paths[:2]:
        os.removedirs(path.parent)
    pairing.pair_if_consistent()
    assert count_after_repair(write_foreign_files()) == 0


def test_a_restore_replaces_only_an_unused_or_paired_directory(version):
    assert pairing.is_replaceable()
    write_foreign_files()
    assert not pairing.is_replaceable()
    pairing.renew_token()
    assert pairing.is_replaceable()
