"""Measure the accuracy of the starter model."""

from argparse import ArgumentParser
from pathlib import Path

from analysis.starter import recipe
from benchmarks.accuracy import development, final, shots
from benchmarks.accuracy.corpus import BenchmarkCorpus


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    BenchmarkCorpus.add_arguments(parser)
    parser.add_argument("programmes", type=Path)
    parser.add_argument(
        "--shots",
        nargs=2,
        type=Path,
        metavar=("CLIPS", "FILM"),
        help="a folder of clips, each with a CSV of its changes, and a long film to edit",
    )
    parser.add_argument("--calm", nargs="+", type=Path, default=[], help="films without violence")
    parser.add_argument("--final", action="store_true", help="also score what was set aside")
    args = parser.parse_args()

    corpus = BenchmarkCorpus(args.corpus, args.cache)
    movie_folds = recipe.load_development_folds(corpus.directory, corpus.loader)
    programmes = recipe.load_training_programmes(args.programmes, corpus.loader)
    development.print_report(recipe.train_starter("trial", movie_folds, programmes), movie_folds)
    if args.shots:
        shots.print_report(*args.shots)
    if args.final:
        final.print_report(corpus, args.calm)


if __name__ == "__main__":
    main()
