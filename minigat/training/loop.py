"""The training loop: forward, loss, backward, update, until validation stops improving."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from tqdm import tqdm

from minigat import jit
from minigat.arrays import Floats, check_count
from minigat.datasets import Dataset
from minigat.equations.rows import pick_rows, spread_rows
from minigat.errors import DivergedError
from minigat.io.files import PathLike
from minigat.models import Steps
from minigat.models.chain import offer
from minigat.training import links, start
from minigat.training.adam import Adam
from minigat.training.batches import Batch, Batches
from minigat.training.checkpoint import Checkpoint
from minigat.training.class_weights import WeightedLoss
from minigat.training.early_stopping import EarlyStopping
from minigat.training.memory import check_step_fits
from minigat.training.notes import notes_on
from minigat.training.recipes import Recipe, recipe_for
from minigat.training.result import History, Interrupted, Result
from minigat.training.scoring import Scoring
from minigat.training.tasks import Task

RUNAWAY_LOSS = 1e6  # times the loss of the untrained model


def train(
    data: Dataset,
    recipe: Recipe | str | None = None,
    *,
    seed: int = 0,
    task: Task | str | None = None,
    steps: Steps | None = None,
    optimizer: Callable[..., Any] = Adam,
    checkpoint: PathLike | None = None,
    time_limit: float = math.inf,
    threads: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Result:
    """Train until validation stops improving, go back to the best weights, and test those once.

    `settings` are fields of Recipe, such as model="gcn" or lr=0.01. If `model` is a Model, a copy of it is trained.
    task="links" predicts missing edges in place of the data's labels.
    `task`, `steps` and `optimizer(params, lr, weight_decay)` exchange parts of the engine. With a `checkpoint` file,
    the same call continues an interrupted run. `time_limit` is in seconds, counted from the end of the first epoch,
    which may have to compile. The progress bar shows on a terminal unless `progress` says otherwise.
    """
    data = links.for_task(data, task)
    recipe = recipe_for(data, recipe, **settings)
    trainer = Trainer(data, recipe, seed, steps, optimizer, task)
    model, metric, history = trainer.model, trainer.scoring.metric, History()
    stopping = EarlyStopping(model.arrays, recipe.patience, recipe.keep, recipe.watch_score)
    saved = Checkpoint(checkpoint, trainer, stopping, history)
    saved.resume()

    deadline = math.inf
    bar = tqdm(desc=f"seed {seed}", unit=" epochs", disable=None if progress is None else not progress, leave=False)
    # An overflow ends in a loss that is not finite, which has an error of its own.
    with jit.threads(threads), jit.one_blas_thread, bar, np.errstate(over="ignore", invalid="ignore"):
        try:
            while len(history) < recipe.epochs and not stopping.done:
                if (began := time.perf_counter()) >= deadline:
                    break
                train_loss = trainer.epoch()
                val_loss, val_score = trainer.validate()
                history.record(train_loss, val_loss, val_score, time.perf_counter() - began)
                deadline = min(deadline, time.perf_counter() + time_limit)
                stopping.update(val_loss, val_score)
                saved.save_now_and_then()
                if not bar.disable:
                    bar.set_postfix_str(f"loss {train_loss:.3f}, validation {metric} {val_score:.3f}", refresh=False)
                    bar.update()
            start.check_same_arrays(model, stopping.params)
            saved.save()
            stopping.restore()
            trainer.choose_threshold()
            out, labels = trainer.batches.outputs(trainer.data.test), trainer.labels[trainer.data.test]
            trainer.checked_loss(out, labels)
        except KeyboardInterrupt:
            stopping.restore()
            trainer.choose_threshold()
            raise Interrupted(model, stopping.best_epoch) from None

    scoring, best = trainer.scoring, stopping.best_epoch
    result = Result(
        model, history, recipe, seed, metric, best, history.val_score[best - 1], scoring.score(out, labels),
        scoring.baseline, [], scoring.all_scores(out, labels), scoring.each_class(out, labels),
    )  # fmt: skip
    result.out_of_time = len(history) < recipe.epochs and not stopping.done
    if isinstance(trainer.data, links.EdgeSplit):
        return links.with_link_scores(result, trainer.data)
    result.notes += notes_on(result, trainer.data)
    return result


class Trainer:
    """One model being trained on one data set."""

    def __init__(
        self,
        data: Dataset,
        recipe: Recipe,
        seed: int = 0,
        steps: Steps | None = None,
        optimizer: Callable[..., Any] = Adam,
        task: Task | str | None = None,
    ) -> None:
        check_count(seed, "seed", least=0)
        self.recipe, self.rng = recipe, np.random.default_rng(seed)
        if data.task == "links":
            data, recipe = links.split_and_model(data, recipe, seed)
        self.data, self.model, self.task = start.prepare(data, recipe, task, steps, self.rng)
        self.labels = self.task.targets(self.model.info, self.data.labels)
        self.scoring = Scoring(self.task, self.data, self.labels, self.model.info, recipe.metric)
        weights = recipe.class_weights
        self.objective = self.task if weights is None else WeightedLoss(self.task, weights, self.data)
        self.optimizer = optimizer(self.model.params, recipe.lr, start.weight_decays(self.model, recipe))
        batches: Any = links.PairBatches if data.task == "links" else Batches
        self.batches: Batches = batches(self.data, self.model, recipe)
        self._first_loss: float | None = None
        self._memory_checked = False

    def epoch(self) -> float:
        """One pass over the training set. Returns its mean loss."""
        total = 0.0
        for batch in self.batches.epoch(self.rng):
            if not self._memory_checked:
                check_step_fits(self.model, batch.graphs, batch.features, self.recipe)
                self._memory_checked = True
            total += self.step(batch) * len(batch.items)
        return self._not_diverged(total / len(self.data.train))

    def step(self, batch: Batch) -> float:
        """Forward, loss, backward, update."""
        loss, d_out, tape = self._forward_and_loss(batch)
        _, grads = self.model.backward(tape, d_out, need_d_h=False, release=True)
        self.optimizer.step(grads)
        return loss

    def _forward_and_loss(self, batch: Batch) -> tuple[float, Floats, Any]:
        """The loss, its gradient at the model's outputs, and the model's tape."""
        out, tape = self.model.forward(
            batch.graphs, batch.features, self.rng, offsets=batch.offsets, pairs=batch.pairs, check=False
        )
        start.check_outputs(out, self.data)
        labelled, labels = pick_rows(out, batch.rows), self.labels[batch.items]
        loss = offer(self.objective.loss, labelled, labels, steps=self.model.steps)
        d_labelled = offer(self.objective.backward, labelled, labels, steps=self.model.steps)
        return float(loss), spread_rows(d_labelled, batch.rows, len(out)), tape

    def validate(self) -> tuple[float, float]:
        """Loss and score on the validation set, with dropout off and no sampling."""
        out, labels = self.batches.outputs(self.data.val), self.labels[self.data.val]
        loss = self.checked_loss(out, labels)
        self.scoring.choose_threshold(out, labels)
        return loss, self.scoring.score(out, labels)

    def choose_threshold(self) -> None:
        """If the model has a threshold, fit it to the weights as they are now."""
        if self.scoring.rare_class is not None:
            self.validate()

    def checked_loss(self, out: Floats, labels: Any) -> float:
        loss = float(offer(self.objective.loss, out, labels, steps=self.model.steps))
        if not math.isfinite(loss):
            raise self._diverged(f"became {loss}")
        return loss

    def _not_diverged(self, loss: float) -> float:
        self._first_loss = loss if self._first_loss is None else self._first_loss
        if not math.isfinite(loss):
            raise self._diverged(f"became {loss}")
        if loss > RUNAWAY_LOSS * max(self._first_loss, 1):  # Adam's steps are bounded, so it can stay finite
            raise self._diverged(f"rose from {self._first_loss:.3g} to {loss:.3g}")
        return loss

    def _diverged(self, what: str) -> DivergedError:
        return DivergedError(
            f"training diverged: the loss {what}. "
            f"Lower the learning rate (it is {self.recipe.lr:g}), or scale the features to about 1."
        )
