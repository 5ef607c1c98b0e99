"""The decision threshold: how probable a rare class must be before a model predicts it.

A model that has seen 2% positives may rank them all first and still give none a probability of one half.
"""

import numpy as np
from scipy.special import expit, logit

from minigat.arrays import Floats, Index
from minigat.models import ModelInfo
from minigat.training.metrics import counts_above, log_odds

LARGEST_LOG_ODDS = 30  # beyond this, a probability is too close to 1 for a float to hold the difference
SMALLEST_GAIN = 0.1  # in the cross-entropy of all items together; a smaller one is far below the noise


def best_threshold(out: Floats, labels: Index, rare_class: int) -> float | None:
    """The probability above which predicting the rare class should give its best F1. None if it does not occur.

    With few rare items, many thresholds have an F1 close to the best, and luck decides which of them comes first. So
    among those, this takes the one that is best if each item counts by its chance of being rare, not by its label.
    """
    odds, hits, false_alarms = counts_above(log_odds(out, rare_class), labels == rare_class)
    if not hits[-1]:
        return None
    predicted = hits + false_alarms
    f1 = 2 * hits / (predicted + hits[-1])
    close = f1 >= f1.max() - np.sqrt(f1.max() * (1 - f1.max()) / hits[-1])  # about one standard error

    rare, items = np.diff(hits, prepend=0), np.diff(predicted, prepend=0)  # at each distinct score
    expected_hits = np.cumsum(items * fitted_chances(odds, rare, items))
    expected_f1 = 2 * expected_hits / (predicted + expected_hits[-1])
    best = int(np.argmax(np.where(close, expected_f1, -1)))

    # Any value between the last item that is in and the first that is out does as well here. Half way is safest.
    cut = (odds[best] + odds[best + 1]) / 2 if best + 1 < len(odds) else odds[best] - 1
    return float(expit(np.clip(cut, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)))


def fitted_chances(odds: Floats, rare: Index, items: Index) -> Floats:
    """The chance that an item with each of these log odds is rare, as the curve σ(a · odds + b) that fits best.

    This is Platt scaling (Platt, 1999). Of the items[n] that have the log odds odds[n], rare[n] are rare.
    """
    # Each label is moved a little away from 0 or 1, so that classes that do not overlap still give a finite slope.
    ones, zeros = rare.sum(), (items - rare).sum()
    wanted = rare * (ones + 1) / (ones + 2) + (items - rare) / (zeros + 2)

    def cross_entropy(z: Floats) -> float:
        return float(items @ (np.maximum(z, 0) + np.log1p(np.exp(-abs(z)))) - wanted @ z)

    z = np.full(len(odds), logit(wanted.sum() / items.sum()))  # a · odds + b, which starts flat
    before, loss = np.inf, cross_entropy(z)
    while loss < before - SMALLEST_GAIN:  # Newton's method
        chances = expit(z)
        error, curvature = wanted - items * chances, items * chances * (1 - chances)
        centred = odds - curvature @ odds / curvature.sum()  # so that a and b can be solved for one at a time
        step = error.sum() / curvature.sum() + centred * (error @ centred) / (curvature @ centred**2 or 1)
        before = loss
        while (loss := cross_entropy(z + step)) > before:  # far from the best fit, a whole step can overshoot
            step /= 2
        z += step
    return np.asarray(expit(z))


def with_threshold(info: ModelInfo, out: Floats) -> Floats:
    """The outputs, shifted so that the largest in each row is the class that the model's threshold chooses."""
    if info.threshold is None:
        return out
    shifted = out.astype(np.float64)
    shifted[:, info.rare_class] -= logit(info.threshold)
    return shifted
