"""A layer that ignores the graph: the MLP baseline is made of these, and one follows a readout."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from minigat.arrays import Floats, Params, floats
from minigat.equations.dropout import Mask, check_rate
from minigat.graph import Features, FeaturesLike, Graph
from minigat.models.base_layer import BaseLayer, Seed, Skip
from minigat.models.initial import Sizes, matrix
from minigat.models.steps import IN_PLACE, Steps


class DenseTape(NamedTuple):
    h: Features
    out: Floats
    h_mask: Mask | None
    steps: Steps


class DenseLayer(BaseLayer):
    """σ(W h_i + b), with GATLayer's options and calls."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        activation: str | None = None,
        dropout: float = 0.0,
        skip: Skip = False,
        seed: Seed = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        rng = np.random.default_rng(seed)
        check_rate(dropout)
        self.sizes, self.dropout = Sizes(in_features, 1, out_features), dropout
        params = {"W": matrix(rng, in_features, self.sizes), "bias": np.zeros((1, out_features))}
        super().__init__(params, in_features, out_features, activation, skip, rng, dtype)

    def forward(
        self,
        graph: Graph | None,
        h: FeaturesLike,
        rng: np.random.Generator | None = None,
        *,
        steps: Steps = IN_PLACE,
        check: bool = True,
    ) -> tuple[Floats, DenseTape]:
        h = self._checked_input(h, "nodes", check)
        h_mask = steps.draw_mask(h, self.dropout, rng)
        h = steps.dropout_forward(h, h_mask)
        out = steps.bias_forward(steps.project_forward(h, self.params["W"]), self.params["bias"])[:, 0]
        if self.skip:
            out = steps.add(out, self._skip_forward(h, steps))
        out = self._activation_forward(out, steps)
        return out, DenseTape(h, out, h_mask, steps)

    def backward(self, tape: DenseTape, d_out: Floats, need_d_h: bool = True) -> tuple[Floats | None, Params]:
        steps = tape.steps
        d_out = self._activation_backward(tape.out, floats(d_out, "d_out", tape.out.shape, self.dtype), steps)
        grads = {"bias": steps.bias_backward(d_out[:, None])}
        d_h, grads["W"] = steps.project_backward(tape.h, self.params["W"], d_out[:, None], need_d_h)
        if self.skip:
            d_h = self._skip_backward(tape.h, d_h, d_out, grads, steps)
        return None if d_h is None else steps.dropout_backward(d_h, tape.h_mask), grads

    def __repr__(self) -> str:
        return self._describe("DenseLayer", f"{self.in_features} -> {self.out_columns}")
