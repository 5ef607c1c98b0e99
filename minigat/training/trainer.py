"""One model being trained on one data set: an epoch of steps, and evaluation."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minigat.arrays import Floats, Index, check_count
from minigat.datasets import Dataset
from minigat.errors import DivergedError, MinigatError
from minigat.models import GATLayer, Model, Steps
from minigat.models.steps import IN_PLACE
from minigat.training import inference, tasks
from minigat.training.adam import Adam
from minigat.training.batches import Batch, Batches
from minigat.training.lean import steps_for
from minigat.training.memory import check_model_fits, check_step_fits
from minigat.training.recipes import Recipe


class Trainer:
    def __init__(
        self,
        data: Dataset,
        recipe: Recipe,
        seed: int = 0,
        steps: Steps = IN_PLACE,
        optimizer: Callable[..., Any] = Adam,
    ) -> None:
        for name, items in ("training", data.train), ("validation", data.val), ("test", data.test):
            if len(items) == 0:
                raise MinigatError(f"the {name} split of {data.name} is empty")
        check_count(seed, "seed", least=0)
        check_model_fits(data.num_features, data.num_classes, recipe)
        self.data, self.recipe, self.steps = data, recipe, steps_for(recipe, steps)
        self.rng = np.random.default_rng(seed)

        edge_dim = data.graph.edge_dim if recipe.edge_features and recipe.model in ("gat", "gatv2") else 0
        self.model = Model(data.num_features, data.num_classes, recipe, edge_dim=edge_dim, seed=self.rng)
        self.model.info = tasks.describe(data)
        params = self.model.params
        decayed = [name for name in params if name == "0.W" or not recipe.decay_first_layer_only]
        self.optimizer = optimizer(params, recipe.lr, dict.fromkeys(decayed, recipe.weight_decay))

        self.task = tasks.TASKS[data.task]
        self.labels = tasks.targets(data, self.model.info)
        self.loss_forward = getattr(steps, f"{self.task.loss}_forward")
        self.loss_backward = getattr(steps, f"{self.task.loss}_backward")

        self.batches = Batches(data, self.model, recipe)
        in_batches = recipe.batch_size is not None or recipe.fanout is not None
        self.whole_batch = None if in_batches else self.batches.exact(data.train)
        self._in_chunks = in_batches and not all(inference.fits_one_chunk(n, data.graph) for n in self.model.layers)
        self._validation = None if self._in_chunks else self.batches.exact(data.val)
        self._memory_checked = False

    def epoch(self) -> float:
        """One pass over the training set. Returns its mean loss."""
        total = 0.0
        for batch in [self.whole_batch] if self.whole_batch else self.batches.shuffled(self.rng):
            total += self.step(batch) * len(batch.items if batch.wanted is None else batch.wanted)
        return total / len(self.data.train)

    def step(self, batch: Batch) -> float:
        """Forward, loss, backward, update."""
        if not self._memory_checked:
            check_step_fits(self.model, batch, self.recipe, self.steps)
            self._memory_checked = True
        labels = self.labels[batch.items]
        logits, tape = self._forward(batch, self.rng)
        loss = self._finite(self.loss_forward(logits, labels, batch.wanted))
        handed_over = [self.loss_backward(logits, labels, batch.wanted)]
        # Of an output with no σ the backward pass reads only the shape. With no name here, both arrays are freed early.
        tape.layers[-1] = tape.layers[-1]._replace(out=handed_over[0])
        del logits
        _, grads = self.model.backward(tape, handed_over.pop(), need_d_h=False, release=True)
        self.optimizer.step(grads)
        return loss

    def validate(self) -> tuple[float, float]:
        """Loss and score on the validation set."""
        return self.evaluate(self.data.val, self._validation)

    def evaluate(self, items: Index, batch: Batch | None = None) -> tuple[float, float]:
        """Loss and score, with dropout off and no sampling."""
        if self._in_chunks:
            logits = inference.outputs(self.model, self.data, items)
        else:
            batch = batch or self.batches.exact(items)
            logits, _ = self._forward(batch, None)
            logits = logits if batch.wanted is None else logits[batch.wanted]
        labels = self.labels[items]
        return self._finite(self.loss_forward(logits, labels, None)), self.task.score(logits, labels)

    def notes(self) -> list[str]:
        first, graph = self.model.layers[0], self.data.graph
        if not (isinstance(first, GATLayer) and first.ignores_edge_data(graph)):
            return []
        if callable(self.recipe.model):
            return ["The graph's edge weights and features are used only if your score reads them."]
        unused = "features" if first.attention.takes_edge_weights else "weights and features"
        return [f"This model does not use the graph's edge {unused}."]

    def _forward(self, batch: Batch, rng: np.random.Generator | None) -> tuple[Floats, Any]:
        # The Dataset has already looked for NaN.
        return self.model.forward(
            batch.graphs, batch.features, rng, offsets=batch.offsets, steps=self.steps, check=False
        )

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise DivergedError(
                f"training diverged: the loss became {loss}. "
                f"Lower the learning rate (it is {self.recipe.lr:g}), or scale the features to about 1."
            )
        return float(loss)
