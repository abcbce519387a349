"""The Whisper checkpoints that a setting can name."""

from pathlib import Path

from analysis.core.feature_settings import Pretrained

CHECKPOINTS = {
    name: Pretrained(f"openai/whisper-{name}", revision)
    for name, revision in {
        "tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        "base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
        "small": "973afd24965f72e36ca33b3055d56a652f456b4d",
        "medium": "abdf7c39ab9d0397620ccaea8974cc764cd0953e",
        "large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    }.items()
}
DEFAULT_MODEL = "small"


def describe_model(model: str) -> str:
    """Return the name that a transcript records."""
    return CHECKPOINTS[model].name if model in CHECKPOINTS else Path(model).name
