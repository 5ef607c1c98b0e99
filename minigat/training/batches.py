"""What one forward pass reads: the part of the data that some nodes' or graphs' outputs depend on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from minigat.arrays import Bools, Index
from minigat.datasets import Dataset
from minigat.graph import Features, Graph, as_features
from minigat.graph.csr import offsets_of, take_rows
from minigat.models import Model
from minigat.training.recipes import Recipe

SPARSE_BELOW = 0.1  # the share of non-zero features under which the sparse projection is the faster
WHOLE_GRAPH_ABOVE = 0.9  # of the edges


class Batch(NamedTuple):
    graphs: tuple[Graph, ...]
    features: Features
    items: Index  # the nodes or graphs that the outputs are for
    wanted: Index | None = None  # the outputs that count, if not all
    offsets: Index | None = None  # for a readout


class Batches:
    def __init__(self, data: Dataset, model: Model, recipe: Recipe) -> None:
        self.data, self.recipe, self.depth, self.dtype = data, recipe, model.depth, model.dtype
        self.features: Any = data.features
        if not sparse.issparse(self.features) and _mostly_zeros(self.features):
            self.features = sparse.csr_matrix(self.features)

    def exact(self, items: Index) -> Batch:
        """All that the outputs of `items` depend on."""
        if self._use_whole_graph(items):
            graphs, everything = (self.data.graph,) * self.depth, np.arange(self.data.num_nodes)
            if self.recipe.receptive_fields and isinstance(self.recipe.model, str):  # a user's score may read any edge
                graphs = *graphs[:-1], _only_into(items, self.data.graph)
            return Batch(graphs, as_features(self.features, dtype=self.dtype), everything, wanted=items)
        return self._field(items)

    def shuffled(self, rng: np.random.Generator) -> Iterator[Batch]:
        """One epoch of mini-batches: `batch_size` training nodes, or graphs if the data has several."""
        data, train = self.data, np.sort(self.data.train)
        if data.level == "node" and data.offsets is not None:
            groups = np.split(train, np.flatnonzero(np.diff(data.offsets.searchsorted(train, side="right"))) + 1)
        else:
            groups = None
        order = rng.permutation(len(groups or train))
        size = self.recipe.batch_size or len(order)
        for start in range(0, len(order), size):
            chosen = np.sort(order[start : start + size])
            yield self._field(np.concatenate([groups[n] for n in chosen]) if groups else train[chosen], rng)

    def _field(self, items: Index, rng: np.random.Generator | None = None) -> Batch:
        offsets, nodes = None, items
        if self.data.level == "graph" and self.data.offsets is not None:
            offsets, nodes = take_rows(self.data.offsets, items)
        fanout = self.recipe.fanout if rng is not None and self.depth else None
        field = self.data.graph.receptive_field(nodes, self.depth, fanout, rng)
        return Batch(field.graphs, as_features(self.features[field.inputs], dtype=self.dtype), items, None, offsets)

    def _use_whole_graph(self, items: Index) -> bool:
        """When the first layer would cover nearly every edge anyway, a copy of the graph and features only costs."""
        graph = self.data.graph
        if self.data.level == "graph":
            return False
        if not self.recipe.receptive_fields:
            return True
        if self.data.offsets is not None or self.depth == 0:  # other graphs are never read
            return False
        return _receive_nearly_all(graph.within(items, self.depth - 1), graph)


def _receive_nearly_all(receivers: Bools, graph: Graph) -> bool:
    return bool(np.diff(graph.indptr)[receivers].sum() > WHOLE_GRAPH_ABOVE * graph.num_edges)


def _only_into(nodes: Index, graph: Graph) -> Graph:
    """The same nodes with just the edges into these, which are all that the last layer needs."""
    wanted = graph.within(nodes, hops=0)
    if _receive_nearly_all(wanted, graph):
        return graph
    counts = np.diff(graph.indptr)
    kept = np.repeat(wanted, counts)
    weights, features = (None if part is None else part[kept] for part in (graph.edge_weights, graph.edge_features))
    indptr, senders = offsets_of(counts * wanted), graph.senders[kept]
    return Graph(indptr, senders, graph.num_nodes, weights, features, whole_degrees=graph.degrees)


def _mostly_zeros(features: Any) -> bool:
    sample = features[:: max(len(features) // 1000, 1)]
    return bool(features.shape[1] >= 64 and np.count_nonzero(sample) < SPARSE_BELOW * sample.size)
