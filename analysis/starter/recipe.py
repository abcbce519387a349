"""The starter's training recipe: fold assignment, augmentation and false positive budgets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from analysis.core.concepts import VIOLENCE
from analysis.core.errors import TrainingError
from analysis.models.base import CHECKSUM_PREFIX_LENGTH
from analysis.models.scoring import score_features
from analysis.starter import synthesis, zero_shot
from analysis.starter.evaluation import evaluate_examples
from analysis.starter.examples import Example, ExampleLoader
from analysis.starter.fusion import Folds, TrainedFusion, add_stages, train_heads
from analysis.starter.probes import embed_probe_prompts
from analysis.starter.programme_metrics import evaluate_programmes
from analysis.starter.programmes import Programme, load_programmes
from analysis.training.corpus import CorpusItem, read_corpus
from analysis.training.evaluation import Metrics
from analysis.training.folds import shuffle_groups

FOLD_COUNT = 4
_MIN_MOVIE_COUNT = 2
# These datasets are held out whole. The others are each the only source of some class, and are
# split by group.
_FOLD_BY_DATASET = {
    "surveillance-fights": 0,
    "fire-photos": 0,
    "sesa": 0,
    "hockey-fights": 1,
    "gun-photos": 1,
    "screams": 1,
    "esc10": 1,
    "staged-interactions": 2,
    "fire-frames": 2,
    "everyday-actions": 3,
    "staged-room": 3,
}
_EFFECTS_FOLDS = (2, 3)
BACKGROUNDS = ("ambience", "librispeech", "music")
# These serve as negatives for `coldarms`, which otherwise fires on any person outdoors.
_UNARMED_DATASETS = ("everyday-actions", "hockey-fights", "staged-interactions")
# One in this many files also gets a degraded copy. So do these programmes, which are in colour.
_DEGRADATION_STRIDES = {"still": 6, "video": 16}
_DEGRADED_PROGRAMMES = ("tears-of-steel",)
_SCENE_COUNTS = {"violent": 3, "harmless": 2, "background": 6}
# The violence false positive rate allowed on each dataset. These rates set the thresholds.
_FALSE_POSITIVE_RATES = {
    "everyday-actions": 0.05,  # mostly single people, so other footage has a higher rate
    "everyday-photos": 0.01,
    # Fire or a gun alone is not violence, but many of these images may also show violence.
    "fire-frames": 0.6,
    "gun-photos": 0.3,
    "music": 0.02,
    "singing": 0.03,
    "librispeech": 0.01,
    "ambience": 0.08,
    "esc10": 0.2,
}


def assign_folds(items: Sequence[CorpusItem]) -> list[list[CorpusItem]]:
    folds: list[list[CorpusItem]] = [[] for _ in range(FOLD_COUNT)]
    for source in sorted({item.source for item in items}):
        members = [item for item in items if item.source == source]
        choices = _EFFECTS_FOLDS if source == "effects" else range(FOLD_COUNT)
        groups = shuffle_groups(item.group for item in members)
        by_group = {group: choices[index % len(choices)] for index, group in enumerate(groups)}
        for item in members:
            folds[_FOLD_BY_DATASET.get(source, by_group[item.group])].append(item)
    return folds


def load_examples(items: Sequence[CorpusItem], examples: ExampleLoader) -> list[Example]:
    """Return the recorded `items` unmixed, and every sound mixed over their backgrounds."""
    plain = examples.load_all([item for item in items if item.source != synthesis.SOURCE])
    audio_items = [example.item for example in plain if example.modality == "audio"]
    events = [item for item in audio_items for _ in range(_SCENE_COUNTS[_get_role(item)])]
    events += [item for item in items if item.source == synthesis.SOURCE]
    return plain + examples.mix_scenes(events, [e for e in plain if e.item.source in BACKGROUNDS])


def _get_role(item: CorpusItem) -> str:
    if item.source in BACKGROUNDS:
        return "background"
    return "violent" if item.labels.get(VIOLENCE) else "harmless"


def load_development_folds(corpus: Path, examples: ExampleLoader) -> list[list[Example]]:
    items = [item for item in read_corpus(corpus) if not item.is_held_out]
    if missing := sorted(_FALSE_POSITIVE_RATES.keys() - {item.source for item in items}):
        raise TrainingError(f"{corpus} lacks the sets {', '.join(missing)}")
    folds = [load_examples(fold, examples) for fold in assign_folds(items + synthesis.list_items())]
    return [fold + examples.degrade_copies(list(filter(_needs_copy, fold))) for fold in folds]


def _needs_copy(example: Example) -> bool:
    stride = _DEGRADATION_STRIDES.get(example.features.info.kind)
    return stride is not None and int(example.checksum, 16) % stride == 0


def load_training_programmes(directory: Path, examples: ExampleLoader) -> list[Programme]:
    programmes = load_programmes(directory, examples)
    violent_groups = {each.group for each in programmes if each.labelled_spans[VIOLENCE, True]}
    if len(violent_groups) < _MIN_MOVIE_COUNT:
        raise TrainingError(
            f"{directory} needs {_MIN_MOVIE_COUNT} films with violence, not {len(violent_groups)}"
        )
    return programmes + [
        replace(each, example=examples.degrade_copies([each.example])[0])
        for each in programmes
        if each.group in _DEGRADED_PROGRAMMES
    ]


def train_starter(
    name: str, folds: Folds, programmes: Sequence[Programme], weights_dir: Path | None = None
) -> TrainedFusion:
    settings = folds[0][0].features.settings
    zero_shot_heads = [
        build_head(settings, weights_dir)
        for build_head in (zero_shot.build_video_head, zero_shot.build_audio_head)
    ]
    completed = [list(map(_add_implied_labels, fold)) for fold in folds]
    heads = train_heads(name, completed, programmes, zero_shot_heads, _FALSE_POSITIVE_RATES)
    trained = add_stages(heads, programmes, embed_probe_prompts(settings, weights_dir))
    examples = [*(e for fold in folds for e in fold), *(each.example for each in programmes)]
    model = replace(
        trained.model,
        details=trained.model.details
        | {"development": _evaluate_out_of_fold(trained, folds, programmes)},
        trained_on=frozenset(e.checksum[:CHECKSUM_PREFIX_LENGTH] for e in examples if e.checksum),
    )
    return trained._replace(model=model)


def _evaluate_out_of_fold(
    trained: TrainedFusion, folds: Folds, programmes: Sequence[Programme]
) -> Metrics:
    scored_programmes = [
        (each, score_features(trained.without_group[each.group], each.example.features))
        for each in programmes
        if each.example.is_real
    ]
    pairs = zip(trained.out_of_fold, folds, strict=True)
    return evaluate_programmes(scored_programmes) | evaluate_examples(
        (model, example) for model, fold in pairs for example in fold if example.is_real
    )


def _add_implied_labels(example: Example) -> Example:
    if (item := example.item).source not in _UNARMED_DATASETS:
        return example
    return replace(example, item=replace(item, labels={"coldarms": False} | item.labels))
