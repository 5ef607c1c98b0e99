"""The decision threshold: how probable a rare class must be before a model predicts it.

A model that has seen 2% positives may rank them all first and still give none a probability of one half.
"""

import numpy as np
from scipy.special import expit, logit

from minigat.arrays import Floats, Index
from minigat.models import ModelInfo
from minigat.training.metrics import counts_above, log_odds

LARGEST_LOG_ODDS = 30  # beyond this, a probability is too close to 1 for a float to hold the difference


def best_threshold(out: Floats, labels: Index, rare_class: int) -> float | None:
    """The probability above which predicting the rare class gives its best F1. None if it does not occur."""
    odds, hits, false_alarms = counts_above(log_odds(out, rare_class), labels == rare_class)
    if not hits[-1]:
        return None
    best = int(np.argmax(2 * hits / (hits + false_alarms + hits[-1])))
    # Any value between the last item that is in and the first that is out does as well here. Half way is safest.
    cut = (odds[best] + odds[best + 1]) / 2 if best + 1 < len(odds) else odds[best] - 1
    return float(expit(np.clip(cut, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)))


def with_threshold(info: ModelInfo, out: Floats) -> Floats:
    """The outputs, shifted so that the largest in each row is the class that the model's threshold chooses."""
    if info.threshold is None:
        return out
    shifted = out.astype(np.float64)
    shifted[:, info.rare_class] -= logit(info.threshold)
    return shifted
