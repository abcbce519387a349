"""Time a promotion and its rollback on synthetic features, as a multiple of real time."""

import argparse
from dataclasses import replace

from benchmarks import machine
from tests.support.installation import Installation
from tests.support.stored_features import add_movie_with_features, with_positive_fraction

VIOLENT_FRACTION = 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--films", type=int, default=20)
    parser.add_argument("--minutes", type=float, default=90, help="of each film")
    args = parser.parse_args()

    media_s = args.films * args.minutes * 60
    workload = f"{args.films} films of {args.minutes:g} min, with 3 s shots"
    print(f"{machine.describe_machine()}; {workload}\n")
    with Installation.create() as installation:
        installation.use_in_process()
        _populate_catalogue(args.films, args.minutes * 60)
        print("| Command, from start to end | Seconds | Times real time |\n|---|--:|--:|")
        for command in (("promote", "other", "--reason", "timing"), ("rollback",)):
            elapsed_s = installation.time_command("models", *command, "--wait")
            print(
                f"| `models {command[0]} --wait` | {elapsed_s:.1f} | {media_s / elapsed_s:,.0f} |"
            )


def _populate_catalogue(count: int, duration_s: float) -> None:
    from mediaindex.cli import runtime

    with runtime.open_installation():
        from mediaindex.scoring import registry

        for index in range(count):
            add_movie_with_features(f"{index}.mxf", duration_s, index)
        production = registry.load_version(registry.get_production_version())
        # A site-trained version has non-zero correction weights, which add scoring time.
        corrected = {k: v + 1e-4 for k, v in production.weights.items() if "correction" in k}
        other = replace(production, weights=production.weights | corrected)
        registry.register_version(
            with_positive_fraction(VIOLENT_FRACTION, other, "other").to_bytes()
        )


if __name__ == "__main__":
    main()
