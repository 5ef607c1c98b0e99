"""The last layer of a model for links. It turns the rows of nodes into one score for each pair."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from minigat.arrays import Floats, Index, Params, floats
from minigat.equations import affinity_backward, affinity_forward, pair_score_backward, pair_score_forward
from minigat.equations.pair_counts import COUNTS, common_neighbours, pair_counts
from minigat.errors import MinigatError
from minigat.graph.pairs import Neighbours
from minigat.models.initial import Seed, Sizes, glorot, typed
from minigat.models.layer import Layer, Rng, dtype_of

HIDDEN = 32


class Pairs(NamedTuple):
    """All that the layer needs to know about the pairs that it scores. `PairScore.describe` makes one."""

    source: Index  # rows of the layer's input
    target: Index
    counts: Floats
    prior: Floats | float  # added to the score, except in training


class PairScore(Layer):
    """The score of (u, v), from the embeddings of both and from the neighbours that they share."""

    pools = scores_pairs = True
    in_features: int
    out_columns = 1

    def __init__(
        self, in_features: int, directed: bool = False, *, seed: Seed = 0, dtype: DTypeLike = np.float32
    ) -> None:
        rng, self.in_features, self.directed = np.random.default_rng(seed), Sizes(1, 1, in_features).width, directed
        first = {
            "M": np.eye(in_features) / np.sqrt(in_features),
            "W": glorot(rng, (1 + COUNTS, HIDDEN), 1 + COUNTS, HIDDEN),
            "b": np.zeros(HIDDEN),
            "w": np.zeros(HIDDEN),
            "c": np.zeros(1),
        }
        self.params = typed(first, dtype)
        self.state = {"sparsity": np.ones(1)}  # the training graph's possible pairs for each of its edges

    @property
    def M(self) -> Floats:
        """Without direction it is made symmetric, so that (u, v) and (v, u) get the same score."""
        M: Floats = self.params["M"]
        return M if self.directed else (M + M.T) / 2

    def describe(self, neighbours: Neighbours, source: Index, target: Index) -> Pairs:
        """The prior gives a pair with common neighbours a head start. docs/links.md derives it."""
        common = common_neighbours(neighbours, source, target)
        counts, dtype = pair_counts(neighbours, source, target, common, self.directed), dtype_of(self)
        prior = np.log1p(self.state["sparsity"] * common.resource) + np.log1p(common.adamic_adar)
        return Pairs(source, target, counts.astype(dtype), prior.astype(dtype))

    def forward(self, graph: Any, h: Floats, rng: Rng = None, *, pairs: Pairs | None = None) -> tuple[Floats, Any]:
        if pairs is None:
            raise MinigatError("this model scores pairs of nodes: use mg.suggest_links, mg.score_links or mg.embed")
        z, p = floats(h, "the embeddings", ("nodes", self.in_features), dtype_of(self)), self.params
        a = affinity_forward(z, self.M, pairs.source, pairs.target)
        scores = pair_score_forward(a, pairs.counts, p["W"], p["b"], p["w"], p["c"]) + pairs.prior
        return scores[:, None], (z, a, pairs)

    def backward(self, tape: Any, d_out: Floats) -> tuple[Floats, Params]:
        (z, a, pairs), p = tape, self.params
        d_a, d_W, d_b, d_w, d_c = pair_score_backward(a, pairs.counts, p["W"], p["b"], p["w"], d_out[:, 0])
        d_z, d_M = affinity_backward(z, self.M, pairs.source, pairs.target, d_a)
        return d_z, {"M": d_M if self.directed else (d_M + d_M.T) / 2, "W": d_W, "b": d_b, "w": d_w, "c": d_c}

    def __repr__(self) -> str:
        return self._summary(f"{self.in_features} -> a score for each {'directed ' * self.directed}pair")
