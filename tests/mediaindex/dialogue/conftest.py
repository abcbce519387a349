import pytest

from mediaindex.models import WordList


@pytest.fixture
def threats(db):
    """The only word list. A transactional test may or may not find the defaults still there."""
    WordList.objects.all().delete()
    terms = 'kill* you\nbastard\n"prick"'
    return WordList.objects.create(name="threats", label="Threats", language="en", terms=terms)
