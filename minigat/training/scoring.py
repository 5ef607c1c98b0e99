"""How one run is scored: its main metric, its baseline and, if one of two classes is rare, its threshold."""

import math
from typing import Any

import numpy as np

from minigat.arrays import Floats, Index
from minigat.datasets import Dataset
from minigat.errors import MinigatError
from minigat.machine import check_fits
from minigat.models import ModelInfo
from minigat.training.metrics import ClassScores, class_scores, ranking_metrics
from minigat.training.tasks import Multiclass, Multilabel, Task
from minigat.training.threshold import best_threshold, with_threshold

DOMINANT = 0.7  # the share of the labels from which always answering one class has a misleadingly high accuracy


def dominant_class(data: Dataset) -> int | None:
    """The class that has most of the training and validation labels, if one does. Test labels are not looked at."""
    if data.task != "multiclass" or data.num_classes < 2:
        return None
    counts = np.bincount(data.labels[np.concatenate([data.train, data.val])], minlength=1)
    return int(counts.argmax()) if counts.max() >= DOMINANT * counts.sum() else None


def main_metric(task: Task, data: Dataset, wanted: str | None) -> str:
    """The metric that was asked for, or else the task's first. If a class dominates, macro-F1 replaces accuracy."""
    if wanted is None:
        misleads = task.metric == "accuracy" and "macro-f1" in task.metrics and dominant_class(data) is not None
        return "macro-f1" if misleads else task.metric
    for name in task.metrics:
        if name.lower().replace("_", "-") == str(wanted).lower().replace("_", "-"):
            return name
    raise MinigatError(f"the metric {wanted!r} does not apply to {data.name}; choose from {', '.join(task.metrics)}")


class Scoring:
    """`labels` are those of all the data, as the task's metrics see them. The threshold is kept in `info`."""

    def __init__(self, task: Task, data: Dataset, labels: Any, info: ModelInfo, metric: str | None) -> None:
        self.info, self.metric, self.metrics = info, main_metric(task, data, metric), dict(task.metrics)
        self._has_classes = isinstance(task, Multiclass | Multilabel)
        common = dominant_class(data) if isinstance(task, Multiclass) and data.num_classes == 2 else None
        # Someone who asks for accuracy is best served by the likelier class, with no threshold.
        self.rare_class = None if common is None or self.metric == "accuracy" else 1 - common
        if common == 1:  # the rare class is the one to be found, whatever its number
            for name, function in ranking_metrics(positive=0).items():
                if self.metrics.get(name) is Multiclass.metrics[name]:
                    self.metrics[name] = function

        self._constant = task.baseline(labels[data.train], data.num_classes)
        self._constant_score(labels[data.val], data.num_classes, "validation")
        self.baseline = self._constant_score(labels[data.test], data.num_classes, "test")

    def choose_threshold(self, out: Floats, labels: Index) -> None:
        """Give it the validation set, and never the test set."""
        if self.rare_class is not None:
            self.info.threshold, self.info.rare_class = best_threshold(out, labels, self.rare_class), self.rare_class

    def score(self, out: Floats, labels: Any) -> float:
        return float(self.metrics[self.metric](with_threshold(self.info, out), labels))

    def all_scores(self, out: Floats, labels: Any) -> dict[str, float]:
        """Every metric that is defined for these labels."""
        check_fits(32 * out.size, "ranking the test set")
        out = with_threshold(self.info, out)
        scores = {name: float(function(out, labels)) for name, function in self.metrics.items()}
        return {name: score for name, score in scores.items() if not math.isnan(score)}

    def each_class(self, out: Floats, labels: Any) -> ClassScores | None:
        return class_scores(with_threshold(self.info, out), labels) if self._has_classes else None

    def _constant_score(self, labels: Any, outputs: int, split: str) -> float:
        """The score of always giving the task's one constant answer."""
        score = float(self.metrics[self.metric](np.broadcast_to(self._constant, (len(labels), outputs)), labels))
        if math.isnan(score):
            raise MinigatError(
                f"{self.metric} is not defined on the {split} set: a ranking needs at least two classes there. "
                "Choose another split or another metric"
            )
        return score
