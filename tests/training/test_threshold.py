import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from minigat.training.threshold import best_threshold, fitted_chances

LogisticRegression = pytest.importorskip("sklearn.linear_model").LogisticRegression
precision_recall_curve = pytest.importorskip("sklearn.metrics").precision_recall_curve


def cut_for(scores, labels):
    return logit(best_threshold(np.column_stack([0 * scores, scores]), labels.astype(int), 1))


def f1_above(cut, scores, labels):
    return 2 * labels[scores > cut].sum() / ((scores > cut).sum() + labels.sum())


def very_best(scores, labels):
    """The best F1 of any cut, and that cut."""
    precision, recall, cuts = precision_recall_curve(labels, scores)
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
    return f1.max(), np.nextafter(cuts[f1.argmax()], -np.inf)


def test_a_threshold_from_nine_rare_items_is_near_the_best_on_new_items():
    rng = np.random.default_rng(0)

    def draw(items):
        labels = np.arange(items) < 0.015 * items
        return rng.normal(size=items) + 1.5 * labels - 4, labels

    new = draw(100_000)
    samples = [draw(600) for _ in range(100)]
    ours = np.mean([f1_above(cut_for(*sample), *new) for sample in samples])
    lucky = np.mean([f1_above(very_best(*sample)[1], *new) for sample in samples])
    assert ours > 0.9 * very_best(*new)[0]
    assert ours > 1.05 * lucky


@pytest.mark.parametrize("seed", range(30))
def test_it_is_within_a_standard_error_of_the_best_where_no_curve_fits(seed):
    rng = np.random.default_rng(seed)
    scores = rng.uniform(-8, 8, 3000).round(seed % 3)  # with ties
    labels = rng.random(3000) < rng.random(4)[np.digitize(scores, np.sort(rng.uniform(-8, 8, 3)))] ** 3
    best = very_best(scores, labels)[0]
    assert f1_above(cut_for(scores, labels), scores, labels) >= best - np.sqrt(best * (1 - best) / labels.sum())


@pytest.mark.parametrize("rare", [[0.1], [0.1, 0.2, 25], [20, 1e30]])
def test_classes_that_do_not_overlap_are_told_apart(rare):
    scores = np.append(-np.geomspace(0.01, 1e4, 200), rare)
    assert f1_above(cut_for(scores, scores > 0), scores, scores > 0) == 1


def test_with_one_score_for_all_every_item_is_predicted():
    assert cut_for(np.full(20, -2.0), np.arange(20) < 2) < -2


@pytest.mark.parametrize(("slope", "scale"), [(2, 1), (-1, 1), (0.5, 1e-6), (3, 1e12)])
def test_the_chances_are_those_of_a_logistic_regression(slope, scale):
    rng = np.random.default_rng(0)
    x, items = np.linspace(-3, 3, 50), rng.integers(1, 400, 50)
    rare = rng.binomial(items, expit(slope * x - 3))
    fit = LogisticRegression(C=1e9).fit(np.tile(x, 2)[:, None], np.repeat([1, 0], 50), np.append(rare, items - rare))
    assert_allclose(fitted_chances(scale * x, rare, items), fit.predict_proba(x[:, None])[:, 1], atol=0.005)
