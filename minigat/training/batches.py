"""What one forward pass reads: the part of the data that some nodes' or graphs' outputs depend on."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from minigat.arrays import Bools, Floats, Index
from minigat.datasets import Dataset
from minigat.equations.rows import pick_rows
from minigat.graph import Features, Graph, as_features
from minigat.graph.csr import distinct, offsets_of, take_rows
from minigat.models import Model
from minigat.training import inference
from minigat.training.recipes import Recipe

SPARSE_BELOW = 0.1  # the share of non-zero features under which the sparse projection is the faster
WHOLE_GRAPH_ABOVE = 0.9  # of the edges


class Batch(NamedTuple):
    graphs: tuple[Graph, ...]  # one for each hop
    features: Features
    items: Index  # the labelled nodes or graphs that the batch is for
    rows: Index | None = None  # which rows of the output are theirs; None if there are no others
    offsets: Index | None = None  # for a readout
    pairs: Any = None  # for links


class Batches:
    def __init__(self, data: Dataset, model: Model, recipe: Recipe) -> None:
        self.data, self.model, self.recipe, self.depth, self.dtype = data, model, recipe, model.depth, model.dtype
        self.features = features_for(model, data)
        in_batches = recipe.batch_size is not None or recipe.fanout is not None
        self.whole = None if in_batches else self.exact(data.train, training=True)
        self._in_chunks = in_batches and not all(inference.fits_one_chunk(n, data.graph) for n in model.layers)
        self._validation = None if self._in_chunks else self.exact(data.val)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        """The training set: all at once, or in mini-batches if the recipe asks for them."""
        return iter([self.whole]) if self.whole else self.shuffled(rng)

    def outputs(self, items: Index) -> Floats:
        """The model's outputs for these items, with dropout off and no sampling."""
        if self._in_chunks:
            return inference.outputs(self.model, self.data, items)
        batch = self._validation if self._validation and items is self.data.val else self.exact(items)
        return pick_rows(
            self.model.forward(batch.graphs, batch.features, offsets=batch.offsets, check=False)[0], batch.rows
        )

    def exact(self, items: Index, training: bool = False) -> Batch:
        """All that the outputs of `items` depend on."""
        graph, every_row = self.data.graph, training and self.model.mixes_rows
        if every_row and self.data.offsets is not None:
            return self._field(items, whole_graphs=True)
        if not (every_row or self._use_whole_graph(items)):
            return self._field(items)
        graphs = (graph,) * self.depth
        if self.recipe.receptive_fields and graphs and not every_row:
            graphs = *graphs[:-1], _only_into(items, graph)
        return Batch(graphs, as_features(self.features, dtype=self.dtype), items, rows=items)

    def shuffled(self, rng: np.random.Generator) -> Iterator[Batch]:
        """One epoch of mini-batches: `batch_size` training nodes, or graphs if the data has several."""
        data, train = self.data, np.sort(self.data.train)
        if data.level == "node" and data.offsets is not None:
            groups = np.split(train, np.flatnonzero(np.diff(data.offsets.searchsorted(train, side="right"))) + 1)
        else:
            groups = None
        order = rng.permutation(len(groups or train))
        size, whole_graphs = self.recipe.batch_size or len(order), self.model.mixes_rows
        for start in range(0, len(order), size):
            chosen = np.sort(order[start : start + size])
            items = np.concatenate([groups[n] for n in chosen]) if groups else train[chosen]
            yield self._field(items, rng, whole_graphs)

    def _field(self, items: Index, rng: np.random.Generator | None = None, whole_graphs: bool = False) -> Batch:
        """The receptive field of `items`. With `whole_graphs`, that of all the nodes in the graphs that they are in."""
        bounds, offsets, nodes, rows = self.data.offsets, None, items, None
        if bounds is not None and self.data.level == "graph":
            offsets, nodes = take_rows(bounds, items)
        elif bounds is not None and whole_graphs:
            _, nodes = take_rows(bounds, distinct(bounds.searchsorted(items, side="right") - 1))
            rows = nodes.searchsorted(items)
        fanout = self.recipe.fanout if rng is not None and self.depth else None
        field = self.data.graph.receptive_field(nodes, self.depth, fanout, rng)
        return Batch(field.graphs, features_of(self.features, field.inputs, self.dtype), items, rows, offsets)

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
    """The same nodes with just the edges into these, which are all that the last layer needs.

    Every other node keeps one edge, so that a layer which divides by the number of neighbours still can.
    """
    wanted = graph.within(nodes, hops=0)
    if _receive_nearly_all(wanted, graph):
        return graph
    counts = np.diff(graph.indptr)
    kept = np.repeat(wanted, counts)
    kept[graph.indptr[:-1][counts > 0]] = True
    indptr, senders = offsets_of(np.where(wanted, counts, np.minimum(counts, 1))), graph.senders[kept]
    return Graph(indptr, senders, graph.num_nodes, *graph.edge_data(kept), whole_degrees=graph.degrees)


def features_for(model: Model, data: Dataset) -> Any:
    """The features, as a sparse matrix if the model is then faster."""
    if model.layers[0].takes_sparse and not sparse.issparse(data.features) and _mostly_zeros(data.features):
        return sparse.csr_matrix(data.features)
    return data.features


def features_of(features: Any, nodes: Index, dtype: np.dtype[Any]) -> Features:
    return as_features(features[nodes] if sparse.issparse(features) else pick_rows(features, nodes), dtype=dtype)


def _mostly_zeros(features: Any) -> bool:
    sample = features[:: max(len(features) // 1000, 1)]
    return bool(features.shape[1] >= 64 and np.count_nonzero(sample) < SPARSE_BELOW * sample.size)
