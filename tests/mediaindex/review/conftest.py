"""Two reviewers of the test module's `movie` fixture."""

import pytest

from tests.support.review_client import ReviewClient


@pytest.fixture
def ada(movie):
    return ReviewClient("ada", movie)


@pytest.fixture
def bob(movie):
    return ReviewClient("bob", movie)
