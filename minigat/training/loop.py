"""The training loop."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from tqdm import tqdm

from minigat.datasets import Dataset
from minigat.errors import DivergedError
from minigat.jit import Pace, one_blas_thread
from minigat.models import Steps
from minigat.models.steps import IN_PLACE
from minigat.training import tasks
from minigat.training.adam import Adam
from minigat.training.early_stopping import EarlyStopping
from minigat.training.recipes import Recipe, recipe_for
from minigat.training.result import History, Interrupted, Result
from minigat.training.trainer import Trainer

RUNAWAY_LOSS = 1e6  # times the loss of the untrained model


def train(
    data: Dataset,
    recipe: Recipe | str | None = None,
    *,
    seed: int = 0,
    progress: bool | None = None,
    steps: Steps = IN_PLACE,
    optimizer: Callable[..., Any] = Adam,
    **settings: Any,
) -> Result:
    """Train until validation stops improving, go back to the best weights, and test those once.

    `settings` are fields of Recipe, such as model="gcn" or lr=0.01. The progress bar shows on a terminal unless
    `progress` says otherwise. `steps` and `optimizer(params, lr, weight_decay)` exchange parts of the engine.
    """
    recipe = recipe_for(data, recipe, **settings)
    trainer = Trainer(data, recipe, seed, steps, optimizer)
    model, metric, history = trainer.model, trainer.task.metric, History()
    stopping = EarlyStopping(model.params, recipe.patience, recipe.keep, recipe.watch_score)
    pace = Pace()

    hidden = None if progress is None else not progress
    bar = tqdm(desc=f"seed {seed}", unit=" epochs", disable=hidden, leave=False)
    # An overflow ends in a loss that is not finite, which has an error of its own.
    with one_blas_thread, bar, np.errstate(over="ignore", invalid="ignore"):
        try:
            for _ in range(recipe.epochs):
                start = time.perf_counter()
                with pace:
                    train_loss = trainer.epoch()
                    val_loss, val_score = trainer.validate()
                history.record(train_loss, val_loss, val_score, time.perf_counter() - start)
                _check_runaway(history, recipe)
                if not bar.disable:
                    bar.set_postfix_str(f"loss {train_loss:.3f}, validation {metric} {val_score:.3f}", refresh=False)
                    bar.update()
                if stopping.update(val_loss, val_score):
                    break
            stopping.restore()
            _, test_score = trainer.evaluate(data.test)
        except KeyboardInterrupt:
            stopping.restore()
            raise Interrupted(model, stopping.best_epoch) from None

    best, baseline = stopping.best_epoch, tasks.baseline(data, trainer.labels)
    val_score = history.val_score[best - 1]
    return Result(model, history, recipe, seed, metric, best, val_score, test_score, baseline, trainer.notes())


def _check_runaway(history: History, recipe: Recipe) -> None:
    """Adam's steps are bounded, so a loss can run far away and yet stay finite."""
    first, last = history.train_loss[0], history.train_loss[-1]
    if last > RUNAWAY_LOSS * max(first, 1):
        raise DivergedError(
            f"training diverged: the loss rose from {first:.3g} to {last:.3g}. "
            f"Lower the learning rate (it is {recipe.lr:g})."
        )
