"""GIN (Xu, Hu, Leskovec and Jegelka, 2019): a sum, which can count neighbours, and then a small MLP."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from minigat.arrays import Floats, Params
from minigat.equations import Mask
from minigat.equations.fixed_weights import for_each_head, sum_weights
from minigat.graph import Features, FeaturesLike, Graph
from minigat.models.initial import Seed, Sizes, matrix
from minigat.models.layer import Rng
from minigat.models.layers.weighted import Skip, WeightedLayer
from minigat.models.steps import ENGINE, Steps


class GINTape(NamedTuple):
    graph: Graph
    h: Features
    Wh: Floats
    hidden: Floats
    out: Floats
    h_mask: Mask | None
    steps: Steps


class GINLayer(WeightedLayer):
    """σ(MLP((1 + ε) h_i + Σ_j h_j)), where MLP(x) = W_out ReLU(W x + bias_hidden) + bias, and ε is learned."""

    hops = 1
    pyg_names = {"W": "nn.0.weight", "bias_hidden": "nn.0.bias", "W_out": "nn.2.weight", "bias": "nn.2.bias"}
    pyg_names |= {"epsilon": "eps"}

    def __init__(
        self,
        in_features: int,
        out_features: int,
        hidden: int | None = None,  # the width inside the MLP; by default, out_features
        *,
        activation: str | None = None,
        dropout: float = 0.0,
        skip: Skip = False,
        seed: Seed = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        rng, sizes = np.random.default_rng(seed), Sizes(in_features, 1, out_features)
        self.out_features, self.hidden = out_features, out_features if hidden is None else hidden
        params = {
            "W": matrix(rng, in_features, Sizes(in_features, 1, self.hidden)),
            "epsilon": np.zeros(1),
            "bias_hidden": np.zeros((1, self.hidden)),
            "W_out": matrix(rng, self.hidden, sizes),
            "bias": np.zeros((1, out_features)),
        }
        super().__init__(params, in_features, out_features, activation, dropout, skip, rng, dtype)

    def forward(
        self, graph: Graph, h: FeaturesLike, rng: Rng = None, *, steps: Steps = ENGINE, check: bool = True
    ) -> tuple[Floats, GINTape]:
        p = self.params
        h, h_mask = self._dropout(self._checked_input(graph, h, check), rng, steps)

        Wh = steps.project_forward(h, p["W"])  # W times a sum is the sum of the W h_j, so W can come first
        summed = steps.aggregate_forward(graph, for_each_head(sum_weights, graph, 1, self.dtype), Wh)
        summed = steps.own_term_forward(summed[:, 0], Wh[: graph.num_receivers, 0], p["epsilon"])
        hidden = steps.relu_forward(steps.bias_forward(summed[:, None], p["bias_hidden"]))

        out = steps.bias_forward(steps.project_forward(hidden[:, 0], p["W_out"]), p["bias"])[:, 0]
        out = self._skip_and_activate(out, h, steps)
        return out, GINTape(graph, h, Wh, hidden, out, h_mask, steps)

    def backward(self, tape: GINTape, d_out: Floats, need_d_h: bool = True) -> tuple[Floats | None, Params]:
        p, graph, steps = self.params, tape.graph, tape.steps
        d_out = self._activation_backward(tape, d_out)
        grads = {"bias": steps.bias_backward(d_out[:, None])}
        d_hidden, grads["W_out"] = steps.project_backward(tape.hidden[:, 0], p["W_out"], d_out[:, None], True)

        d_summed = steps.relu_backward(tape.hidden, d_hidden[:, None])
        grads["bias_hidden"] = steps.bias_backward(d_summed)
        d_own, grads["epsilon"] = steps.own_term_backward(tape.Wh[: len(d_out), 0], p["epsilon"], d_summed[:, 0])
        ones = for_each_head(sum_weights, graph, 1, self.dtype)
        _, d_Wh = steps.aggregate_backward(graph, ones, tape.Wh, d_summed, False)
        d_Wh = steps.add(d_Wh, d_own[:, None])

        d_h, grads["W"] = steps.project_backward(tape.h, p["W"], d_Wh, need_d_h)
        return self._skip_and_dropout_backward(tape, d_h, d_out, grads), grads
