from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

import minigat as mg
from minigat.training import Interrupted, Multiclass, average_precision
from minigat.training.class_weights import WeightedLoss


def lopsided(shares=(0.95, 0.05), signal=1.2, nodes=900):
    rng = np.random.default_rng(0)
    labels = rng.choice(len(shares), nodes, p=shares)
    features = (rng.normal(size=(nodes, 4)) + signal * np.eye(4)[labels]).astype(np.float32)
    graph = mg.Graph.from_edges(*rng.integers(nodes, size=(2, nodes)), nodes)
    return mg.Dataset(graph, features, labels, *np.split(np.arange(nodes), 3))


def f1(said, true):
    return 2 * np.sum(said & true) / (said.sum() + true.sum())


@pytest.mark.parametrize("rare", [0, 1])
def test_the_threshold_has_the_best_f1_on_validation_and_is_saved(rare, tmp_path):
    data = lopsided((0.95, 0.05) if rare else (0.05, 0.95))
    result = mg.train(data, epochs=60)
    result.model.save(tmp_path / "model.npz")
    found = mg.predict(tmp_path / "model.npz", data)
    p, said, true = found.probabilities[:, rare], found.labels == rare, data.labels == rare

    assert (result.metric, result.model.info.rare_class) == ("macro-f1", rare)
    assert_array_equal(said, p > result.model.info.threshold)
    best = max(f1(p[data.val] >= cut, true[data.val]) for cut in p[data.val])
    assert f1(said[data.val], true[data.val]) == best > f1(p[data.val] > 0.5, true[data.val])
    assert result.class_scores.f1[rare] == f1(said[data.test], true[data.test])
    assert result.scores["average-precision"] == pytest.approx(average_precision(p[data.test], true[data.test]))
    assert result.test_score == result.scores["macro-f1"] > result.baseline
    assert "macro-F1 instead" in result.notes[0]


def test_test_labels_change_nothing_in_the_model():
    data = lopsided()
    labels = data.labels.copy()
    labels[data.test] = 1 - labels[data.test]
    first, second = mg.train(data, epochs=10), mg.train(replace(data, labels=labels), epochs=10)
    assert (first.model.info, first.history.val_score) == (second.model.info, second.history.val_score)


def test_an_interrupted_model_has_the_threshold_of_its_own_weights():
    class Impatient(mg.Adam):
        def step(self, grads):
            if self.steps == 30:
                raise KeyboardInterrupt
            super().step(grads)

    with pytest.raises(Interrupted) as stop:
        mg.train(lopsided(), optimizer=Impatient, keep="score")
    assert stop.value.model.info.threshold == mg.train(lopsided(), epochs=30, keep="score").model.info.threshold


def test_accuracy_has_no_threshold_and_a_missed_class_is_named():
    data = replace(lopsided(signal=0), class_names=("fine", "fraud"))
    result = mg.train(data, model=mg.train(data, epochs=30).model, metric="accuracy", keep="loss", epochs=30)
    assert result.model.info.threshold is None
    assert "Nothing was learned" in result.notes[1]
    assert "never predicts 'fraud'. Try --class-weights balanced" in result.notes[0]


def test_even_classes_keep_accuracy():
    result = mg.train(lopsided((0.6, 0.4)), epochs=30)
    assert (result.metric, result.model.info.threshold, result.notes) == ("accuracy", None, [])


def test_folds_on_either_side_of_the_limit_share_a_metric():
    data = lopsided(nodes=90)
    data = replace(data, labels=(np.arange(90) >= 63).astype(int))
    assert {result.metric for result in mg.cross_validate(data, folds=4, epochs=1)} == {"macro-f1"}


@pytest.mark.parametrize("metric", ["roc-auc", "macro-f1", "average-precision"])
def test_early_stopping_follows_the_metric(metric):
    result = mg.train(lopsided(), metric=metric.upper(), epochs=40)
    assert (result.metric, result.val_score) == (metric, max(result.history.val_score))


def test_balanced_weights_find_the_rare_classes():
    data = lopsided((0.9, 0.05, 0.05))
    plain, weighted = (mg.train(data, epochs=40, class_weights=weights) for weights in (None, "balanced"))
    assert weighted.class_scores.recall[1:].min() > plain.class_scores.recall[1:].max()


def test_the_weighted_loss_and_its_gradient():
    data, weights = lopsided((0.5, 0.3, 0.2)), np.array([1, 5, 0.5])
    out, labels = np.random.default_rng(0).normal(size=(7, 3)), np.array([0, 0, 1, 2, 1, 0, 0])
    objective = WeightedLoss(Multiclass(), weights, data)
    losses = -log_softmax(out, axis=1)[range(7), labels]
    assert objective.loss(out, labels) == pytest.approx(np.average(losses, weights=weights[labels]))
    nudges = 1e-6 * np.eye(out.size).reshape(-1, *out.shape)
    slopes = [(objective.loss(out + nudge, labels) - objective.loss(out - nudge, labels)) / 2e-6 for nudge in nudges]
    assert_allclose(objective.backward(out, labels).ravel(), slopes, atol=1e-7)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "R2"}, "choose from accuracy, macro-f1"),
        ({"class_weights": "even"}, "'balanced'"),
        ({"class_weights": [1, 2, 3]}, "each of the 2 classes"),
        ({"class_weights": [1, 0]}, "positive"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(mg.MinigatError, match=message):
        mg.train(lopsided(), **settings)


def test_a_validation_set_with_one_class():
    data = lopsided()
    data = replace(data, val=data.val[data.labels[data.val] == 0])
    assert mg.train(data, epochs=2).model.info.threshold is None
    with pytest.raises(mg.MinigatError, match="not defined on the validation set"):
        mg.train(data, metric="roc-auc")


def test_a_damaged_threshold_is_refused(tmp_path):
    model = mg.Model(4, 3)
    model.info.threshold, model.info.rare_class = 0.2, 1
    model.save(tmp_path / "model.npz")
    with pytest.raises(mg.MinigatError, match="threshold"):
        mg.load_model(tmp_path / "model.npz")


def test_the_command_shows_every_score_and_each_class(cli):
    done = cli("train", "mines", "--epochs", 5, "--runs", 2, "--metric", "roc-auc", "--class-weights", "1,4", "--json")
    assert list(done.json["scores"]) == ["accuracy", "macro-f1", "roc-auc", "average-precision"]
    assert done.json["scores"]["roc-auc"] == done.json["test_mean"]
    assert sum(row["actual"] for row in done.json["class_scores"]) == 2 * len(mg.load("mines").test)
    assert "precision  recall" in done.err and "predicting 'mine' above" in done.err
