"""Locating and loading pretrained checkpoints: from a directory, the cache or Hugging Face."""

from pathlib import Path
from typing import TYPE_CHECKING

import huggingface_hub

from analysis.core.errors import WeightsError
from analysis.core.feature_settings import Pretrained

if TYPE_CHECKING:
    import torch
    import transformers

WEIGHT_FILES = ("config.json", "model.safetensors")
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")


def locate_checkpoint(model: Pretrained, files: tuple[str, ...], weights_dir: Path | None) -> Path:
    """Return the directory that holds `files`. Nothing is downloaded if `weights_dir` is given."""
    description = f"{', '.join(files)} of {model.name} (revision {model.revision})"
    if weights_dir:
        directory = weights_dir / model.name
        if all((directory / name).is_file() for name in files):
            return directory
        raise WeightsError(f"{directory} must hold {description}, from huggingface.co/{model.name}")
    try:
        # With a commit hash as the revision, a cached file needs no network request.
        paths = [
            huggingface_hub.hf_hub_download(model.name, name, revision=model.revision)
            for name in files
        ]
    except Exception as error:  # The client propagates its HTTP library's exceptions.
        raise WeightsError(
            f"can't download {description} from Hugging Face ({type(error).__name__}: {error}). "
            f"To supply it from a folder, copy those files to FOLDER/{model.name}/ "
            "and set MEDIAINDEX_ENCODERS_DIR=FOLDER."
        ) from error
    return Path(paths[0]).parent


def load_network[Network: transformers.PreTrainedModel](
    network: type[Network], directory: Path, dtype: torch.dtype, **options: object
) -> Network:
    """Load the weights in `directory` that `network` has layers for."""
    import transformers  # deferred: transcription locates a checkpoint without it

    # Loading one tower of a two-tower checkpoint logs a long, harmless warning.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        loaded, report = network.from_pretrained(
            directory, dtype=dtype, output_loading_info=True, **options
        )
    except Exception as error:
        raise WeightsError(f"the encoder in {directory} can't be loaded: {error}") from error
    if report["missing_keys"]:
        raise WeightsError(f"{directory} holds another model than a {network.__name__}")
    return loaded.eval()
