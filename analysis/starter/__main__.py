"""`python -m analysis.starter CORPUS PROGRAMMES`: train the starter and print its metrics."""

import argparse
import sys
from pathlib import Path

from analysis.core.errors import AnalysisError
from analysis.core.feature_settings import FeatureSettings
from analysis.encoders.registry import AUDIO_ENCODERS, get_spec
from analysis.models import STARTER
from analysis.starter import recipe
from analysis.starter.evaluation import format_tables
from analysis.starter.examples import ExampleLoader


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m analysis.starter", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of sets, each with a labels.csv")
    parser.add_argument("programmes", type=Path, help="a folder of films, with a spans.csv")
    parser.add_argument("--cache", type=Path, default=Path("build/features"))
    parser.add_argument("--encoders", type=Path, help="a folder to load the encoders from")
    parser.add_argument("--output", type=Path, default=STARTER, help="its stem names the version")
    parser.add_argument(
        "--audio-encoder",
        choices=[spec.checkpoint.name for spec in AUDIO_ENCODERS],
        default=FeatureSettings().sound_encoder.name,
    )
    args = parser.parse_args()
    audio_encoder = get_spec(AUDIO_ENCODERS, args.audio_encoder).checkpoint
    try:
        loader = ExampleLoader(
            FeatureSettings(sound_encoder=audio_encoder), args.cache, args.encoders
        )
        folds = recipe.load_development_folds(args.corpus, loader)
        programmes = recipe.load_training_programmes(args.programmes, loader)
        model = recipe.train_starter(args.output.stem, folds, programmes, args.encoders).model
    except AnalysisError as error:
        sys.exit(str(error))
    args.output.write_bytes(model.to_bytes())
    print(format_tables(model.details["development"]))


if __name__ == "__main__":
    main()
