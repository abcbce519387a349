"""The review queue accepts the cursors that the first release put into URLs."""

import pytest

from mediaindex.core.cursor import Cursor
from mediaindex.review.api.serializers import WorklistQuerySerializer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0_12", Cursor(0, 12)),
        ("1.0_3", Cursor(1, 3)),
        ("0.8999999761581421_7", Cursor(0.8999999761581421, 7)),
        ("nan_1", None),
        ("0.5", None),
        (f"0.5_{2**63}", None),
    ],
)
def test_a_cursor_is_parsed_or_rejected(text, expected):
    serializer = WorklistQuerySerializer(data={"after": text})
    assert serializer.is_valid() == bool(expected)
    assert serializer.validated_data.get("after") == expected
