"""The engine's steps as a Trainer runs them: the same functions and the same masks, with less kept on the tape.

Nobody looks at a Trainer's tapes. So no mask is stored, a large dropped array is computed again when the backward pass
reads it, and σ's gradient is written over σ's output.
"""

from functools import partial
from typing import Any

import numpy as np

from minigat import equations
from minigat.arrays import Floats
from minigat.deferred import Deferred
from minigat.equations import Mask
from minigat.graph import Features, Graph
from minigat.models.steps import IN_PLACE, Steps
from minigat.training.recipes import Recipe

WORTH_DEFERRING = 16 << 20  # bytes


def _dropout_forward(x: Features, mask: Any) -> Features | Deferred:
    if mask is None or not isinstance(x, np.ndarray) or x.nbytes < WORTH_DEFERRING:
        return equations.dropout_forward(x, mask)

    def compute(rows: slice) -> Any:
        return equations.dropout_forward(x[rows], Mask(mask.keep.part(rows), mask.rate))

    return Deferred(x.shape, x.dtype, compute)


def _aggregate_backward(graph: Graph, alpha: Any, Wh: Floats, d_out: Floats, need_d_alpha: bool) -> Any:
    # A deferred α is computed for this call alone, so its gradient can take its place.
    return equations.aggregate_backward(graph, alpha, Wh, d_out, need_d_alpha, overwrite=isinstance(alpha, Deferred))


LEAN = IN_PLACE._replace(
    draw_mask=partial(equations.draw_mask, store=False),
    dropout_forward=_dropout_forward,
    aggregate_backward=_aggregate_backward,
    elu_backward=partial(equations.elu_backward, overwrite=True),
    relu_backward=partial(equations.relu_backward, overwrite=True),
)
# These models need the least memory anyway, and computing dropped arrays again would slow them by a tenth.
LEAN_WITHOUT_HEADS = LEAN._replace(dropout_forward=equations.dropout_forward)


def steps_for(recipe: Recipe, asked: Steps) -> Steps:
    if asked is not IN_PLACE or callable(recipe.model):  # a user's own steps or attention must be given real arrays
        return asked
    return LEAN_WITHOUT_HEADS if recipe.model in ("gcn", "mlp") else LEAN
