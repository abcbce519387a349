"""Store the scene that a decision was about, in place of every span that it ever covered."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

from analysis.core.spans import Span, clip_spans, get_overlap_s


def convert_seen_spans(apps: Any, schema_editor: Any) -> None:
    """The columns hold the hull of a decision's proposal and of its spans so far."""
    changes = apps.get_model("mediaindex", "Change").objects
    pending = apps.get_model("mediaindex", "PendingRebuild").objects
    segments = apps.get_model("mediaindex", "Segment").objects.filter(result__is_current=True)
    proposals: dict[int, Span | None] = {}

    schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    schema_editor.execute("ALTER TABLE mediaindex_decision DISABLE TRIGGER decision_is_kept")
    edits = changes.filter(action__in=["add", "decide"]).select_related("added").order_by("id")
    for change in edits.iterator():
        decision = change.added
        if change.action == "add" or change.removed_id:
            proposal = proposals.get(change.removed_id)
        else:
            shown = segments.filter(
                result__movie=decision.movie_id, result__created_at__lte=decision.created_at
            )
            proposal = _find_proposal(decision, shown.values_list("start_s", "end_s"))
        proposals[decision.id] = proposal
        decision.proposed_start_s, decision.proposed_end_s = proposal or (None, None)
        decision.save(update_fields=["proposed_start_s", "proposed_end_s"])
    schema_editor.execute("ALTER TABLE mediaindex_decision ENABLE TRIGGER decision_is_kept")

    for movie_id in changes.values_list("movie", flat=True).distinct():
        pending.create(movie_id=movie_id)


def _find_proposal(decision: Any, segments: Any) -> Span:
    """A first decision's hull or, if that spans several segments, the one that it began from."""
    hull = Span(decision.proposed_start_s, decision.proposed_end_s)
    span = Span(decision.start_s, decision.end_s)
    candidates = clip_spans(sorted(Span(*row) for row in segments), hull)
    if len(candidates) < 2:
        return hull
    # An end of the hull is either the proposal's or one that the reviewer set.
    return max(candidates, key=lambda each: (bool({*each} & {*hull}), get_overlap_s(each, span)))


class Migration(migrations.Migration):
    dependencies = [("mediaindex", "0003_checksums_and_restore_pause")]

    operations = [
        migrations.CreateModel(
            name="PendingRebuild",
            fields=[
                (
                    "movie",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="mediaindex.movie",
                    ),
                ),
            ],
        ),
        migrations.RemoveConstraint("decision", "decision_was_seen"),
        migrations.RenameField("decision", "seen_start_s", "proposed_start_s"),
        migrations.RenameField("decision", "seen_end_s", "proposed_end_s"),
        migrations.AlterField(
            "decision",
            "proposed_start_s",
            models.FloatField(
                blank=True,
                help_text="Of the model's scene that it decided. Null if added.",
                null=True,
            ),
        ),
        migrations.AlterField(
            "decision", "proposed_end_s", models.FloatField(blank=True, null=True)
        ),
        migrations.AddConstraint(
            "decision",
            models.CheckConstraint(
                name="decision_proposal_is_complete",
                condition=models.Q(proposed_start_s=None, proposed_end_s=None)
                | models.Q(proposed_start_s__isnull=False, proposed_end_s__isnull=False),
            ),
        ),
        migrations.RunPython(convert_seen_spans),
    ]
