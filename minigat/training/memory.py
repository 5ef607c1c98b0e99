"""How much memory a training step needs, worked out before any of it is allocated."""

from minigat.graph import SparseFeatures
from minigat.machine import check_fits
from minigat.models import GATLayer, Model, Steps
from minigat.training.batches import Batch
from minigat.training.lean import LEAN, LEAN_WITHOUT_HEADS, WORTH_DEFERRING
from minigat.training.recipes import Recipe

COPIES_OF_PARAMETERS = 8  # the weights and their first draw, the gradient, Adam's two averages, the best so far


def check_model_fits(in_features: int, out_features: int, recipe: Recipe) -> None:
    weights = recipe.least_parameters(in_features, out_features)
    check_fits(4 * weights * COPIES_OF_PARAMETERS, "training a model of this size", "Lower --hidden or --heads.")


def check_step_fits(model: Model, batch: Batch, recipe: Recipe, steps: Steps) -> None:
    if recipe.batch_size is None:
        advice = "Train in mini-batches, with --batch-size 1024 --fanout 10 (batch_size= and fanout= in Python)."
    else:
        advice = "Lower --batch-size, or sample fewer neighbours with --fanout."
    check_fits(step_bytes(model, batch, steps), "one training step", advice)


def step_bytes(model: Model, batch: Batch, steps: Steps) -> int:
    """The worst moment of the backward pass: a layer's gradients, beside its tape and those before it."""
    lean = steps in (LEAN, LEAN_WITHOUT_HEADS)

    def dropped(entries: int, rate: float, dense: bool = True) -> float:
        if not lean:
            return 1.25 * entries * (rate > 0)  # a mask is a quarter the size of what it covers
        deferred = steps is LEAN and dense and entries * model.dtype.itemsize >= WORTH_DEFERRING
        return entries * (rate > 0 and not deferred)

    features = batch.features
    nodes, dense = features.shape[0], not isinstance(features, SparseFeatures)
    inputs = features.values.size if isinstance(features, SparseFeatures) else features.size
    tapes = 2.0 * sum(graph.num_edges for graph in set(batch.graphs))  # the transposes
    peak = 0.0
    for number, layer in enumerate(model.layers):
        values = nodes * layer.sizes.heads * layer.sizes.width
        projections = sum(name.startswith("W") and name not in ("W_edge", "W_skip") for name in layer.params)
        tapes += dropped(inputs, layer.dropout, dense or number > 0)
        gradients = values * (not lean) + inputs * (projections + bool(layer.skip)) * (number > 0)
        if isinstance(layer, GATLayer):
            graph = batch.graphs[number]
            alpha = graph.num_edges * layer.heads
            tapes += alpha + dropped(alpha, layer.attention_dropout)
            tapes += values * projections + dropped(values, layer.value_dropout)
            averaged = layer.heads > 1 and not layer.concat
            gradients += alpha + values * (1 + averaged + projections) + 4 * nodes * layer.heads
            gradients += 2 * alpha * (not lean)  # a user's steps do not write d_e and d_z over d_α
            nodes = graph.num_receivers
        inputs = nodes * layer.out_columns
        tapes += inputs
        peak = max(peak, tapes + gradients)
    return int(peak * model.dtype.itemsize)
