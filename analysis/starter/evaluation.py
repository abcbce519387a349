"""Evaluation of the starter on held-out examples."""

from collections.abc import Iterable

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from analysis.core.concepts import CONCEPTS, THRESHOLD, VIOLENCE
from analysis.core.tracks import apply_sigmoid
from analysis.models.fusion import Fusion
from analysis.models.heads import MODALITIES, Modality
from analysis.models.stored_names import STORED_MODALITIES
from analysis.starter.examples import Example
from analysis.starter.labels import build_label_matrix, has_enough_labels
from analysis.training.evaluation import Metrics, round_metrics


def evaluate_examples(pairs: Iterable[tuple[Fusion, Example]]) -> Metrics:
    """Return metrics of the examples' peak scores, each from the model it is paired with."""
    scored = [(example, _compute_peaks(model, example)) for model, example in pairs]
    sets = sorted({(example.item.source, example.is_mixed) for example, _ in scored})
    by_set = {
        f"{source}, mixed" if mixed else source: _compute_metrics(
            [(e, peaks) for e, peaks in scored if (e.item.source, e.is_mixed) == (source, mixed)],
            VIOLENCE,
        )
        for source, mixed in sets
    }
    by_concept = {
        f"{concept}, {STORED_MODALITIES[modality]}": _compute_metrics(
            _filter_by_modality(scored, modality), concept
        )
        for concept in (VIOLENCE, *CONCEPTS)
        for modality in MODALITIES
    }
    return {
        "violence_by_set": {name: values for name, values in by_set.items() if values},
        "concepts": {name: values for name, values in by_concept.items() if values},
    }


def format_tables(values: Metrics) -> str:
    """Return `values`, which holds rows of metrics by table, as Markdown."""
    lines = []
    for title, rows in values.items():
        columns = list(max(rows.values(), key=len))
        lines += [[name.replace("_", " ").capitalize() for name in (title, *columns)]]
        lines += [["---", *["--:"] * len(columns)]]
        for name, row in rows.items():
            lines += [[name, *("" if row.get(key) is None else str(row[key]) for key in columns)]]
        lines += [[]]
    return "\n".join(f"| {' | '.join(cells)} |" if cells else "" for cells in lines)


type ScoredExamples = list[tuple[Example, dict[str, float]]]


def _compute_peaks(model: Fusion, example: Example) -> dict[str, float]:
    log_odds = model.get_head(example.modality).score(example.features).log_odds
    return {name: float(apply_sigmoid(np.nanmax(values))) for name, values in log_odds.items()}


def _filter_by_modality(scored: ScoredExamples, modality: Modality) -> ScoredExamples:
    """Audio is evaluated on mixed scenes, where duration and level can't reveal the label."""
    return [
        (e, peaks)
        for e, peaks in scored
        if e.modality == modality and e.is_mixed == (modality == "audio")
    ]


def _compute_metrics(scored: ScoredExamples, name: str) -> Metrics:
    scored = [(e, peaks) for e, peaks in scored if name in peaks and name in e.item.labels]
    if not scored:
        return {}
    labels = build_label_matrix([example for example, _ in scored], [name])[:, 0]
    scores = np.array([peaks[name] for _, peaks in scored])
    predicted, present = scores >= THRESHOLD, labels == 1
    rates = {
        "auc": roc_auc_score(present, scores) if has_enough_labels(labels) else None,
        "average_precision": average_precision_score(present, scores)
        if has_enough_labels(labels)
        else None,
        "recall": predicted[present].mean() if present.any() else None,
        "false_alarms": predicted[~present].mean() if not present.all() else None,
    }
    return {
        "positives": int(present.sum()),
        "negatives": int((~present).sum()),
        **round_metrics(rates),
    }
