"""The schemas of a movie's dialogue."""

from rest_framework import serializers

from analysis.decoding.subtitles import MAX_CUE_CHARACTERS
from mediaindex.models import Job, Line, Subtitles
from mediaindex.models.dialogue import LineCorrection, SubtitleSource

MAX_QUERY_LENGTH = 500


class LineCorrectionSerializer(serializers.ModelSerializer):
    reviewer = serializers.CharField(source="reviewer.username")

    class Meta:
        model = LineCorrection
        fields = ["start_s", "original_text", "text", "reviewer", "created_at"]


class LineSerializer(serializers.ModelSerializer):
    transcribed = serializers.BooleanField(source="subtitles.is_transcript")
    correction = LineCorrectionSerializer(allow_null=True)

    class Meta:
        model = Line
        fields = [
            *("id", "subtitles", "start_s", "end_s", "text", "language"),
            *("transcribed", "correction"),
        ]


class SubtitlesSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="__str__")
    source = serializers.CharField(help_text=", ".join(SubtitleSource.values))  # type: ignore[assignment]
    model = serializers.SerializerMethodField(help_text="The speech model of a transcript.")
    error = serializers.SerializerMethodField(help_text="Why it could not be read.")

    class Meta:
        model = Subtitles
        fields = ["id", "name", "source", "model", "language", "is_forced", "line_count", "error"]

    def get_model(self, subtitles: Subtitles) -> str | None:
        return subtitles.name if subtitles.is_transcript else None

    def get_error(self, subtitles: Subtitles) -> str | None:
        return subtitles.problem or None


class TranscriptionSerializer(serializers.ModelSerializer):
    state = serializers.CharField(help_text="queued, running or failed")

    class Meta:
        model = Job
        fields = ["state", "progress", "error"]


class MarkedLinesSerializer(serializers.Serializer):
    name = serializers.CharField(source="word_list.name")
    label = serializers.CharField(source="word_list.label")  # type: ignore[assignment]
    lines = LineSerializer(many=True)


class DialogueSerializer(serializers.Serializer):
    tracks = SubtitlesSerializer(many=True, help_text="The best to read comes first.")
    transcription = TranscriptionSerializer(allow_null=True, help_text="Null unless unfinished.")
    is_covered = serializers.BooleanField(help_text="Whether some track holds all the dialogue.")
    notices = serializers.ListField(child=serializers.CharField(), help_text="What is missing.")
    marks = MarkedLinesSerializer(many=True, help_text="For each word list, if there is dialogue.")
    unmatched_corrections = LineCorrectionSerializer(many=True, help_text="Their line is gone.")


class LineQuerySerializer(serializers.Serializer):
    dialogue = serializers.CharField(
        default="", allow_blank=True, max_length=MAX_QUERY_LENGTH, help_text="As in a search."
    )


class CorrectLineSerializer(serializers.Serializer):
    text = serializers.CharField(
        allow_blank=True, max_length=MAX_CUE_CHARACTERS, help_text="Blank if nothing was said."
    )
    previous_text = serializers.CharField(
        allow_blank=True, trim_whitespace=False, help_text="The text that is being replaced."
    )
