"""Cross-validated training of a `fusion` version."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import compress
from typing import Any, NamedTuple

from analysis.core.archive import Arrays
from analysis.core.concepts import CONCEPTS
from analysis.models.fusion import Fusion, get_head_log_odds
from analysis.models.heads import ModalityHead
from analysis.models.segments import Segmentation
from analysis.models.stored_names import STORED_MODALITIES
from analysis.starter.anchor import add_anchor
from analysis.starter.calibration import calibrate_head
from analysis.starter.examples import Example
from analysis.starter.fitting import fit_head
from analysis.starter.labels import build_label_matrix, has_enough_labels
from analysis.starter.probes import fit_probes
from analysis.starter.programmes import Programme
from analysis.starter.temporal import ScoredProgramme, train_stage
from analysis.starter.zero_shot import ZeroShotHead
from analysis.training.folds import exclude_fold

type Folds = Sequence[Sequence[Example]]

_SEGMENTATION = Segmentation(release_threshold=0.35, max_gap_s=3.0, max_snap_s=2.0)


class TrainedFusion(NamedTuple):
    model: Fusion
    out_of_fold: list[Fusion]
    """For each fold, the model whose heads were fitted on the other folds."""
    without_group: dict[str, Fusion]
    """By group of programmes, the model that was trained without it."""


def train_heads(
    name: str,
    folds: Folds,
    programmes: Sequence[Programme],
    zero_shot_heads: Sequence[ZeroShotHead],
    false_positive_rates: Mapping[str, float],
) -> TrainedFusion:
    """Return models that still lack the temporal stage."""
    groups = sorted({programme.group for programme in programmes})
    excerpts = [
        [e for each in programmes if each.group == group for e in each.iter_excerpts()]
        for group in groups
    ]
    variants = [
        _train_head(zero_shot, [*folds, *excerpts], false_positive_rates)
        for zero_shot in zero_shot_heads
    ]
    details = _build_details(zero_shot_heads, [example for fold in folds for example in fold])
    settings = folds[0][0].features.settings
    model, *others = (
        Fusion.from_heads(name, settings, heads, details) for heads in zip(*variants, strict=True)
    )
    without_group = dict(zip(groups, others[len(folds) :], strict=True))
    return TrainedFusion(model, others[: len(folds)], without_group)


def add_stages(
    heads: TrainedFusion, programmes: Sequence[Programme], zero_shot_probes: Arrays
) -> TrainedFusion:
    """Complete the models of `train_heads`. The stage learns from out-of-fold cues."""
    probes = {
        group: fit_probes(zero_shot_probes, [each for each in programmes if each.group != group])
        for group in (None, *heads.without_group)
    }
    scored = [
        ScoredProgramme(
            each,
            get_head_log_odds(heads.without_group[each.group].score_heads(each.example.features)),
            probes[each.group],
        )
        for each in programmes
        if each.example.is_real
    ]
    stages = {
        group: train_stage([each for each in scored if each.programme.group != group], probe)
        for group, probe in probes.items()
    }
    return TrainedFusion(
        heads.model.with_stage(stages[None]),
        [model.with_stage(stages[None]) for model in heads.out_of_fold],
        {group: model.with_stage(stages[group]) for group, model in heads.without_group.items()},
    )


def _train_head(
    zero_shot: ZeroShotHead, all_folds: Folds, false_positive_rates: Mapping[str, float]
) -> list[ModalityHead]:
    """Return the head fitted on all folds, then one without each fold, with one calibration."""
    folds = [[e for e in fold if e.modality == zero_shot.head.modality] for fold in all_folds]
    examples = [example for fold in folds for example in fold]
    others = [exclude_fold(folds, fold) for fold in folds]
    *fold_heads, whole = (
        add_anchor(fit_head(zero_shot, subset), subset) for subset in (*others, examples)
    )
    pairs = zip(fold_heads, folds, strict=True)
    logits = [head.score(e.features).logits for head, fold in pairs for e in fold if e.is_real]
    final = calibrate_head(whole, [e for e in examples if e.is_real], logits, false_positive_rates)
    return [final, *(replace(head, weights=final.weights | head.weights) for head in fold_heads)]


def _build_details(heads: Sequence[ZeroShotHead], examples: Sequence[Example]) -> dict[str, Any]:
    trained: set[str] = set()
    for head in (each.head for each in heads):
        own = [example for example in examples if example.modality == head.modality]
        columns = build_label_matrix(own, head.outputs).T
        trained.update(compress(head.outputs, map(has_enough_labels, columns)))
    return {
        "descriptions": {STORED_MODALITIES[each.head.modality]: each.prompts for each in heads},
        "description_only": [concept for concept in CONCEPTS if concept not in trained],
        "segmentation": asdict(_SEGMENTATION),
    }
