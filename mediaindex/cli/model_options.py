"""The arguments of the commands for labels, training, model versions and added concepts."""

from argparse import ArgumentParser

from analysis.core.concepts import CONCEPTS, VIOLENCE
from mediaindex.cli.arguments import add_json, add_subcommands, add_wait, parse_id, parse_path
from mediaindex.cli.operation_options import AddCommand, add_import_options

KINDS = ("fusion", "arf", "audio-svm")


def add_commands(add_command: AddCommand) -> None:
    _add_label_actions(add_command("labels", "Manage the labels that models learn from."))

    train = add_command("train", "Make a candidate version from the labels.")
    train.add_argument("--kind", choices=KINDS, default=KINDS[0], help="default: %(default)s")
    add_wait(train)
    add_json(train)

    _add_model_actions(add_command("models", "List, compare, promote and exchange model versions."))
    _add_concept_actions(add_command("concepts", "Add a concept by describing it."))


def parse_score(text: str) -> float:
    if not 0.01 <= float(text) <= 0.99:
        raise ValueError
    return float(text)


parse_score.__name__ = "score from 0.01 to 0.99"  # argparse uses the name in its error message


def _add_label_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    import_parser = add_action(
        "import", "Read tables of labels, folders by class, or MediaEval files."
    )
    import_parser.add_argument("paths", nargs="+", type=parse_path, metavar="PATH")
    import_parser.add_argument(
        "--keep-times", action="store_true", help="don't map MediaEval times from PAL speed"
    )
    add_import_options(import_parser)
    add_wait(import_parser)
    add_json(add_action("list", "List each import."))
    add_action("remove", "Remove an import's labels.").add_argument(
        "id", type=parse_id, metavar="ID"
    )


def _add_model_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    add_json(add_action("list", "List each version and its stage."))
    compare = add_action("compare", "Put a version beside production, on the same films.")
    threshold = add_action(
        "threshold", "Make a candidate that is a version with another threshold."
    )
    promote = add_action("promote", "Put a version into production, and re-score the catalogue.")
    export = add_action("export", "Write a version to one file.")
    cancel = add_action("cancel", "Stop the training or the comparison of a version.")
    for subparser in (compare, threshold, promote, export, cancel):
        subparser.add_argument("name", metavar="NAME")
    add_json(compare)
    threshold.add_argument("score", type=parse_score, metavar="SCORE", help="it will show as 0.5")
    threshold.add_argument(
        "--concept", choices=(VIOLENCE, *CONCEPTS), default=VIOLENCE, metavar="NAME"
    )
    promote.add_argument("--dry-run", action="store_true", help="only say what it would mean")
    export.add_argument(
        "file", nargs="?", type=parse_path, metavar="FILE", help="default: its name"
    )
    add_action("import", "Add an exported version.").add_argument(
        "file", type=parse_path, metavar="FILE"
    )
    rollback = add_action("rollback", "Undo the latest promotion.")
    for logged_parser in (promote, rollback):
        logged_parser.add_argument("--reason", default="", metavar="TEXT", help="for the log")
        add_wait(logged_parser)
    add_wait(add_action("rescore", "Try again the films that kept an earlier version's results."))
    add_json(add_action("log", "List the promotions and rollbacks."))


def _add_concept_actions(parser: ArgumentParser) -> None:
    add_action = add_subcommands(parser)
    add_json(add_action("list", "List the added concepts."))
    preview = add_action("preview", "Show the best shots for a concept, and add nothing.")
    add = add_action("add", "Add a concept, and score the catalogue for it.")
    edit = add_action("edit", "Change an added concept. What is left out stays as it is.")
    for subparser in (preview, add, edit):
        subparser.add_argument("label", metavar="NAME")
        subparser.add_argument(
            "descriptions", nargs="*", metavar="DESCRIPTION", help="a new one's default: its name"
        )
        subparser.add_argument(
            "--example", dest="examples", action="append", default=[], type=parse_id, metavar="SHOT"
        )
        subparser.add_argument(
            "--threshold",
            type=parse_score,
            metavar="X",
            help="it will show as 0.5; default: suggested from the top shots",
        )
    edit.add_argument("--rename", metavar="LABEL", help="its name in searches stays")
    edit.add_argument("--drop-examples", action="store_true", help="forget its earlier examples")
    add_wait(edit)
    add_json(preview)
    remove = add_action("remove", "Remove an added concept and its scores.")
    remove.add_argument("name", metavar="NAME")
    add_wait(add)
    add_wait(remove)
