"""Pairs of nodes, for link prediction: which are joined already, and which could be."""

from functools import cached_property

import numpy as np

from minigat.arrays import Bools, Index
from minigat.graph.csr import offsets_of
from minigat.graph.edges import SHIFT
from minigat.graph.graph import Graph


def pair_keys(source: Index, target: Index) -> Index:
    """One integer for each pair, which is the same whichever end comes first."""
    return np.asarray(np.minimum(source, target).astype(np.int64) << SHIFT | np.maximum(source, target))


def are_among(keys: Index, known: Index) -> Bools:
    """Like np.isin, where `known` is sorted already."""
    if len(known) == 0:
        return np.zeros(len(keys), bool)
    order, found = np.argsort(keys), np.empty(len(keys), bool)  # in order, each search begins where the cache is warm
    found[order] = known.take(known.searchsorted(keys[order]), mode="clip") == keys[order]
    return found


def only_edges(graph: Graph, kept: Bools | None = None) -> Graph:
    """The graph without edge weights and features and, given a mask, with only some of its edges."""
    if kept is None:
        return Graph(graph.indptr, graph.senders, graph.num_nodes) if graph.edge_dim else graph
    return Graph(offsets_of(kept)[graph.indptr], graph.senders.compress(kept), graph.num_nodes)


class Neighbours:
    """Who is joined to whom, in either direction and without loops. Each node's neighbours are in rising order."""

    def __init__(self, graph: Graph, both_ways: Graph | None = None) -> None:
        """`both_ways` is the graph with every edge's reverse and without loops, if the caller has that already."""
        self._graph, self.num_nodes = graph, graph.num_nodes
        self.both_ways = both_ways or Graph.from_edges(*self._ends, self.num_nodes, symmetrise=True, self_loops=False)
        self.indptr, self.nodes = self.both_ways.indptr, self.both_ways.senders
        self.degrees = np.diff(self.indptr)

    @property
    def _ends(self) -> tuple[Index, Index]:
        source, target = self._graph.senders, self._graph.receivers
        return source[source != target], target[source != target]

    @cached_property
    def sent(self) -> Index:
        return np.bincount(self._ends[0], minlength=self.num_nodes)

    @cached_property
    def received(self) -> Index:
        return np.bincount(self._ends[1], minlength=self.num_nodes)

    @property
    def directed(self) -> bool:
        """Whether some edge has no reverse."""
        return bool(len(self.nodes) > self.received.sum())

    @cached_property
    def keys(self) -> Index:
        """The `pair_keys` of the joined pairs, in rising order."""
        owners = np.repeat(np.arange(self.num_nodes, dtype=np.int32), self.degrees)
        once = owners < self.nodes
        return pair_keys(owners[once], self.nodes[once])

    def step(self, nodes: Index, rng: np.random.Generator) -> Index:
        """A random neighbour of each of these nodes, which must all have one."""
        return np.asarray(self.nodes[self.indptr[nodes] + rng.integers(self.degrees[nodes])])


class OpenPairs:
    """The pairs that could become a link: node u with the nodes `first[u]` to `stop[u]` − 1, unless they are joined.

    `joined` has the sorted `pair_keys` of the links that are known.
    """

    def __init__(self, first: Index, stop: Index, joined: Index) -> None:
        self.first, self.stop, self.joined = first, stop, joined

    def contain(self, source: Index, target: Index) -> Bools:
        possible = (source != target) & (self.first[source] <= target) & (target < self.stop[source])
        return np.asarray(possible & ~are_among(pair_keys(source, target), self.joined))

    def also_joined(self, keys: Index) -> "OpenPairs":
        return OpenPairs(self.first, self.stop, np.sort(np.concatenate([self.joined, keys])))
