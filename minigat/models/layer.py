"""The message-passing layer: a chain of the equations, and for the backward pass the same chain reversed."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from minigat.arrays import Floats, Params, floats
from minigat.equations.dropout import Mask, check_rate
from minigat.errors import MinigatError
from minigat.graph import Features, FeaturesLike, Graph
from minigat.graph.features import first_rows
from minigat.models.attention import MakeAttention, find_attention
from minigat.models.base_layer import BaseLayer, Seed, Skip
from minigat.models.initial import Sizes
from minigat.models.steps import IN_PLACE, Steps


class LayerTape(NamedTuple):
    """What the backward pass needs. h, alpha and values are as they were used, after dropout."""

    graph: Graph
    h: Features
    alpha: Floats
    values: Floats
    out: Floats
    h_mask: Mask | None
    alpha_mask: Mask | None
    values_mask: Mask | None
    attention: Any
    steps: Steps


class GATLayer(BaseLayer):
    """K heads of `out_features` each, concatenated (equation 5) or averaged (equation 6).

    `attention` is "gat", "gatv2", "transformer", "gcn", "const" or a Score. `dropout` is the rate at all three sites,
    unless `attention_dropout` or `value_dropout` sets its own. `skip=True` adds the input before σ, through a learned
    matrix if the widths differ; "learned" always has one. `edge_dim` is the number of edge features in the score.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        heads: int = 1,
        concat: bool = True,
        *,
        attention: str | MakeAttention = "gat",
        activation: str | None = None,
        dropout: float = 0.0,
        attention_dropout: float | None = None,
        value_dropout: float | None = None,
        skip: Skip = False,
        edge_dim: int = 0,
        seed: Seed = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.sizes = Sizes(in_features, heads, out_features, edge_dim)
        self.heads, self.concat = heads, concat
        self.dropout = dropout
        self.attention_dropout = dropout if attention_dropout is None else attention_dropout
        self.value_dropout = dropout if value_dropout is None else value_dropout
        for rate in self.dropout, self.attention_dropout, self.value_dropout:
            check_rate(rate)
        self.attention = find_attention(attention)(self.sizes, rng)
        if edge_dim and not self.attention.takes_edge_features:
            raise MinigatError("only the scores of gat and gatv2 take edge features; leave edge_dim at 0")
        params = self.attention.params  # one dict for both, so that a parameter set on the layer is the one used
        params["bias"] = np.zeros((heads, out_features))
        super().__init__(params, in_features, out_features * (heads if concat else 1), activation, skip, rng, dtype)

    def forward(
        self,
        graph: Graph,
        h: FeaturesLike,
        rng: np.random.Generator | None = None,
        *,
        steps: Steps = IN_PLACE,
        check: bool = True,
    ) -> tuple[Floats, LayerTape]:
        """From h, (nodes, F), to (receivers, K · F') or, averaged, (receivers, F'). Dropout needs an `rng`.

        `check=False` leaves out the search for NaN and for unused edge weights. Shapes are always checked.
        """
        if check or not isinstance(graph, Graph):
            self._check_graph(graph)
        h = self._checked_input(h, graph.num_nodes, check)

        h_mask = steps.draw_mask(h, self.dropout, rng)
        h = steps.dropout_forward(h, h_mask)

        alpha, values, attention_tape = self.attention.forward(graph, h, steps)  # equations 1 to 3

        alpha_mask = steps.draw_mask(alpha, self.attention_dropout, rng)
        alpha = steps.dropout_forward(alpha, alpha_mask)
        values_mask = steps.draw_mask(values, self.value_dropout, rng)
        values = steps.dropout_forward(values, values_mask)

        out = steps.aggregate_forward(graph, alpha, values)  # equation 4
        out = steps.bias_forward(out, self.params["bias"])
        out = steps.concat_forward(out) if self.concat else steps.average_forward(out)  # equation 5 or 6
        if self.skip:
            out = steps.add(out, self._skip_forward(first_rows(h, graph.num_receivers), steps))
        out = self._activation_forward(out, steps)
        return out, LayerTape(graph, h, alpha, values, out, h_mask, alpha_mask, values_mask, attention_tape, steps)

    def backward(self, tape: LayerTape, d_out: Floats, need_d_h: bool = True) -> tuple[Floats | None, Params]:
        """The gradient of h (None if it is sparse or not needed), and a dict with the keys of `params`."""
        graph, steps = tape.graph, tape.steps
        d_out = floats(d_out, "d_out", tape.out.shape, self.dtype)

        d_out = self._activation_backward(tape.out, d_out, steps)
        d_heads = (steps.concat_backward if self.concat else steps.average_backward)(d_out, self.heads)
        d_bias = steps.bias_backward(d_heads)
        d_alpha, d_values = steps.aggregate_backward(graph, tape.alpha, tape.values, d_heads, self.attention.learned)

        d_values = steps.dropout_backward(d_values, tape.values_mask)
        if self.attention.learned:
            d_alpha = steps.dropout_backward(d_alpha, tape.alpha_mask)

        d_h, grads = self.attention.backward(tape.attention, d_alpha, d_values, steps, need_d_h)

        if self.skip:
            d_h = self._skip_backward(first_rows(tape.h, graph.num_receivers), d_h, d_out, grads, steps)
        if d_h is not None:
            d_h = steps.dropout_backward(d_h, tape.h_mask)
        return d_h, grads | {"bias": d_bias}

    def ignores_edge_data(self, graph: Graph) -> bool:
        """Whether the graph has edge weights or features that this layer does not read."""
        weights_alone = graph.edge_dim == 1 and graph.edge_weights is not None
        used = self.sizes.edge_dim > 0 or (weights_alone and self.attention.takes_edge_weights)
        return graph.edge_dim > 0 and not used

    def _check_graph(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise MinigatError(f"graph must be a minigat Graph, not {type(graph).__name__}; see Graph.from_edges")
        if self.ignores_edge_data(graph):
            warnings.warn("the graph's edge weights or features are unused; see the layer's edge_dim", stacklevel=3)

    def __repr__(self) -> str:
        kind = type(self.attention).__name__.removesuffix("Attention")
        merged = "" if self.heads == 1 else " concatenated" if self.concat else " averaged"
        return self._describe("GATLayer", f"{kind}, {self.in_features} -> {self.heads} x {self.sizes.width}{merged}")
