"""Finding a Whisper checkpoint, and converting it for CTranslate2."""

import hashlib
import tempfile
from pathlib import Path

from huggingface_hub import cached_assets_path

from analysis.core.errors import WeightsError
from analysis.encoders.weights import locate_checkpoint
from analysis.speech.checkpoints import CHECKPOINTS

_COPIED_FILES = ("tokenizer.json", "preprocessor_config.json")
_FILES = (
    *("config.json", "generation_config.json", "model.safetensors", "tokenizer_config.json"),
    *_COPIED_FILES,
)


def locate_model(model: str, weights_dir: Path | None) -> Path:
    """Return the Transformers checkpoint of `model`: a key of `CHECKPOINTS`, or a directory."""
    if model in CHECKPOINTS:
        return locate_checkpoint(CHECKPOINTS[model], _FILES, weights_dir)
    if missing := [name for name in _FILES if not Path(model, name).is_file()]:
        raise WeightsError(f"the Whisper model in {model} lacks {', '.join(missing)}")
    return Path(model)


def ensure_converted(checkpoint: Path) -> Path:
    """Return the int8 CTranslate2 copy of `checkpoint`, converting it on first use."""
    try:
        weights = (checkpoint / "model.safetensors").stat()
        key = f"{checkpoint.resolve()} {weights.st_size} {weights.st_mtime_ns}"
        cache = cached_assets_path("mediaindex", "whisper", "int8")
        converted = cache / hashlib.sha256(key.encode()).hexdigest()[:16]
        if not converted.is_dir():
            _convert_checkpoint(checkpoint, converted)
    except Exception as error:  # the converter propagates whatever Transformers raises
        raise WeightsError(f"the model in {checkpoint} can't be converted: {error}") from error
    return converted


def _convert_checkpoint(checkpoint: Path, destination: Path) -> None:
    """Create `destination` atomically. Another process may create it first."""
    import transformers
    from ctranslate2.converters import TransformersConverter

    transformers.logging.disable_progress_bar()
    converter = TransformersConverter(str(checkpoint), copy_files=list(_COPIED_FILES))
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch_directory:
        output = Path(converter.convert(f"{scratch_directory}/model", quantization="int8"))
        try:
            output.rename(destination)
        except OSError:
            if not destination.is_dir():
                raise
