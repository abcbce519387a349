"""`mediaindex concepts`."""

from argparse import Namespace

from mediaindex.cli import model_helpers, output
from mediaindex.training import concepts


def run_command(args: Namespace) -> int:
    match args.action:
        case "list":
            _list_concepts(args.json)
        case "preview":
            _print_preview(_build_draft(args), args.json)
        case "add":
            output.print_line(
                concepts.add_concept(_build_draft(args), model_helpers.CLI_USERNAME).concept_id
            )
            return model_helpers.report_rescoring(wait=args.wait)
        case "edit":
            _edit_concept(args)
            return model_helpers.report_rescoring(wait=args.wait)
        case "remove":
            concepts.remove_concept(args.name)
            return model_helpers.report_rescoring(wait=args.wait)
    return 0


def _build_draft(args: Namespace) -> concepts.ConceptDraft:
    return concepts.ConceptDraft(args.label, args.descriptions, args.examples, args.threshold)


def _edit_concept(args: Namespace) -> None:
    """New descriptions get a newly suggested threshold, unless one is given."""
    concept = concepts.get_custom_concept(args.label)
    draft = concepts.build_edit_draft(
        concept,
        label=args.rename or concept.concept.label,
        descriptions=args.descriptions or concept.descriptions,
        examples=tuple(args.examples),
        threshold=args.threshold or (None if args.descriptions else concept.threshold),
        keeps_examples=not args.drop_examples,
    )
    concepts.update_concept(draft, concepts.get_revision(concept), model_helpers.CLI_USERNAME)


def _list_concepts(as_json: bool) -> None:
    for concept in concepts.list_custom_concepts():
        if as_json:
            fields = ("descriptions", "examples", "threshold")
            output.print_json(
                {"name": concept.pk} | {field: getattr(concept, field) for field in fields}
            )
        else:
            output.print_line(f"{concept.pk:<20} {'; '.join(concept.descriptions)}")


def _print_preview(draft: concepts.ConceptDraft, as_json: bool) -> None:
    hits = concepts.preview_concept(draft)
    if hits and draft.threshold is None:
        output.print_note(f"Scores are at the suggested threshold, {hits[0].threshold}.")
    for shot, score, *_ in hits:
        path, timecode = str(shot.movie.path), shot.movie.timecode.format_time(shot.start_s)
        if as_json:
            span = {"start_s": shot.start_s, "end_s": shot.end_s}
            output.print_json({"shot": shot.id, "score": score, "path": path, **span})
        else:
            output.print_line(
                f"{output.format_cli_score(score)}  shot {shot.id:<9} {timecode}  {path}"
            )
