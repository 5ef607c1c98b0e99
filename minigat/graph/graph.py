"""The graph, stored by receiver."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from minigat.arrays import (
    FLOAT64,
    MAX_INDEX,
    Bools,
    Floats,
    Index,
    check_count,
    check_finite,
    check_shape,
    floats,
    frozen,
    indices,
    selection,
)
from minigat.errors import MinigatError
from minigat.graph.csr import checked_csr
from minigat.graph.edges import arrange
from minigat.graph.neighbourhood import one_hop
from minigat.graph.transpose import Transpose, transposed
from minigat.machine import check_fits


class ReceptiveField(NamedTuple):
    """All that some nodes' outputs depend on: the ids of the input nodes, and one graph a layer, first layer first."""

    inputs: Index
    graphs: tuple["Graph", ...]


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Who sends to whom. Messages flow source → target, from sender j to receiver i, in every constructor.

    Node i receives along the edges indptr[i] to indptr[i + 1] − 1, and `senders[edge]` is the other end. Every array
    with a row an edge, α included, is in that order. A graph never changes once it is built.

    In a layer of a receptive field only the first `num_receivers` of the `num_nodes` nodes receive, and `node_ids`,
    `edge_ids` and `whole_degrees` refer to the graph that it was cut from.
    """

    indptr: Index
    senders: Index
    num_nodes: int
    edge_weights: Floats | None = None  # (E,), as GCN uses them
    edge_features: Floats | None = None  # (E, D), as a score sees them; the weight, if any, is the last column
    node_ids: Index | None = None
    edge_ids: Index | None = None
    whole_degrees: Floats | None = None

    def __post_init__(self) -> None:
        check_count(self.num_nodes, "num_nodes", least=0)
        indptr, senders = checked_csr(self.indptr, self.senders, self.num_nodes, "the graph")
        if len(indptr) - 1 > self.num_nodes:
            raise MinigatError(f"the graph has {len(indptr) - 1} receivers but only {self.num_nodes} nodes")
        vars(self).update(indptr=indptr, senders=senders, num_nodes=int(self.num_nodes))
        edges, nodes = len(senders), self.num_nodes
        for name, shape in ("edge_weights", (edges,)), ("edge_features", (edges, "D")), ("whole_degrees", (nodes,)):
            if vars(self)[name] is not None:
                vars(self)[name] = frozen(floats(vars(self)[name], name, shape), FLOAT64)

    @classmethod
    def from_edges(
        cls,
        source: ArrayLike,
        target: ArrayLike,
        num_nodes: int | None = None,
        *,
        weights: ArrayLike | None = None,
        features: ArrayLike | None = None,
        symmetrise: bool = False,
        self_loops: bool = True,
    ) -> "Graph":
        """The edges source[e] → target[e], among nodes 0 to num_nodes − 1.

        An edge listed twice becomes one: its weights add and its features are averaged. `symmetrise` adds each
        edge's reverse; where both directions were listed, both get their mean. `self_loops` leaves exactly one loop
        a node. An added loop weighs 1, and a score sees on every loop the mean of its node's other incoming edges.
        """
        if num_nodes is not None:
            check_count(num_nodes, "num_nodes", least=0)
            if num_nodes > MAX_INDEX:
                raise MinigatError(f"a graph can have at most {MAX_INDEX:,} nodes, not {num_nodes:,}")
        source = indices(source, "source", num_nodes, widen=False)
        target = indices(target, "target", num_nodes, widen=False)
        check_shape(target.shape, "target", source.shape)
        if num_nodes is None:
            num_nodes = int(max(source.max(initial=-1), target.max(initial=-1))) + 1
        check_fits(50 * num_nodes + 25 * len(source) * (1 + symmetrise), f"a graph of {num_nodes:,} nodes")
        if weights is not None:
            weights = floats(weights, "weights", source.shape, FLOAT64)
            check_finite(weights, "weights")
        if features is not None:
            features = floats(features, "edge features", dtype=FLOAT64)
            features = features[:, None] if features.ndim == 1 else features
            check_shape(features.shape, "edge features", (len(source), "D"))
            check_finite(features, "edge features")
        edges = arrange(source, target, num_nodes, weights, features, symmetrise, self_loops)
        return cls(edges.indptr, edges.senders, num_nodes, edges.weights, edges.features)

    @classmethod
    def from_edge_index(cls, edge_index: ArrayLike, num_nodes: int | None = None, **options: Any) -> "Graph":
        """PyG's layout, (2, E): sources above targets. The options are those of `from_edges`."""
        pairs = np.asarray(edge_index)
        check_shape(pairs.shape, "edge_index", (2, "E"))
        return cls.from_edges(pairs[0], pairs[1], num_nodes, **options)

    @classmethod
    def from_adjacency(cls, matrix: Any, **options: Any) -> "Graph":
        """A[source, target], SciPy or dense. Every entry but 0 is an edge; unless all are 1, they are its weights."""
        if not sparse.issparse(matrix):
            matrix = floats(matrix, "the adjacency matrix", ("N", "N"))
        check_shape(matrix.shape, "the adjacency matrix", (matrix.shape[0],) * 2)
        entries = sparse.coo_matrix(matrix)
        present = entries.data != 0
        weights = None if np.all(entries.data[present] == 1) else entries.data[present]
        return cls.from_edges(entries.row[present], entries.col[present], matrix.shape[0], weights=weights, **options)

    @classmethod
    def from_networkx(cls, graph: Any, weight: str | None = "weight", **options: Any) -> "Graph":
        """Nodes are numbered in the order of `graph.nodes`. An undirected graph sends both ways."""
        number = {node: position for position, node in enumerate(graph.nodes)}
        source, target, weights = [], [], []
        for sender, receiver, value in graph.edges(data=weight or (), default=1):  # no attribute is named ()
            source.append(number[sender])
            target.append(number[receiver])
            weights.append(value)
        options.setdefault("weights", None if weights.count(1) == len(weights) else weights)
        options["symmetrise"] = options.get("symmetrise", False) or not graph.is_directed()
        return cls.from_edges(source, target, len(number), **options)

    @cached_property
    def num_receivers(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def num_edges(self) -> int:
        return len(self.senders)

    @cached_property
    def rows(self) -> range:
        return range(self.num_receivers)

    @property
    def edge_dim(self) -> int:
        """How many numbers an edge offers to a score: its features and its weight."""
        return 0 if self.edge_features is None else self.edge_features.shape[1]

    def edge_inputs(self, edge_dim: int, dtype: DTypeLike) -> Floats:
        """The edge features, for a layer that was built for `edge_dim` of them."""
        if self.edge_features is None or self.edge_dim != edge_dim:
            raise MinigatError(f"the layer needs {edge_dim} edge features or weights; the graph has {self.edge_dim}")
        return self.edge_features.astype(dtype, copy=False)

    def edge_data(self, chosen: Index | Bools) -> tuple[Floats | None, Floats | None]:
        """The weights and the features of the chosen edges, each None if the graph has none."""
        weights, features = (None if part is None else part[chosen] for part in (self.edge_weights, self.edge_features))
        return weights, features

    @property
    def receivers(self) -> Index:
        """The receiver of each edge, as `senders` has its sender."""
        return np.repeat(np.arange(self.num_receivers, dtype=np.int32), np.diff(self.indptr))

    @property
    def edge_index(self) -> Index:
        return np.stack([self.senders, self.receivers]).astype(np.int64)

    @cached_property
    def incoming_weight(self) -> Floats:
        """The summed weight of each receiver's edges in this graph: without weights, their number."""
        if self.edge_weights is None:
            return frozen(np.diff(self.indptr), FLOAT64)
        return frozen(np.bincount(self.receivers, self.edge_weights, self.num_receivers), FLOAT64)

    @cached_property
    def degrees(self) -> Floats:
        """Each node's weighted in-degree in the whole graph, its loop included."""
        if self.whole_degrees is not None:
            return self.whole_degrees
        return frozen(np.pad(self.incoming_weight, (0, self.num_nodes - self.num_receivers)), FLOAT64)

    @cached_property
    def loop_edges(self) -> Index:
        """The number of each receiver's edge from itself, or −1 if it has none."""
        loops, found = np.flatnonzero(self.senders == self.receivers), np.full(self.num_receivers, -1)
        found[self.senders[loops]] = loops
        return frozen(found, np.int32)

    @cached_property
    def transpose(self) -> Transpose:
        """What a backward pass walks, so that each sender gathers its own gradient."""
        return transposed(self.indptr, self.senders, self.num_nodes)

    def adjacency(self) -> sparse.csr_matrix:
        """A[source, target], holding the edge weights, or ones."""
        weights = np.ones(self.num_edges) if self.edge_weights is None else self.edge_weights
        return sparse.csc_matrix((weights, self.senders, self.indptr), (self.num_nodes, self.num_receivers)).tocsr()

    def within(self, nodes: ArrayLike, hops: int) -> Bools:
        """A mask of `nodes` and of every node whose messages reach one of them in at most `hops` steps."""
        reached = np.zeros(self.num_nodes, bool)
        reached[selection(nodes, "nodes", self.num_nodes)] = True
        for _ in range(0 if reached.all() else hops):
            reached[self.senders[np.repeat(reached[: self.num_receivers], np.diff(self.indptr))]] = True
        return reached

    def receptive_field(
        self,
        nodes: ArrayLike,
        depth: int,
        fanout: int | Sequence[int] | None = None,
        rng: np.random.Generator | None = None,
    ) -> ReceptiveField:
        """The part of the graph that `depth` layers read to compute `nodes`, whose outputs come in that order.

        It is exact, unless `fanout` (one number, or one a layer) has `rng` draw at most so many neighbours a node.
        """
        check_count(depth, "depth", least=0)
        if self.num_receivers != self.num_nodes:
            raise MinigatError("a receptive field is cut from a whole graph, in which every node receives")
        limits = list(fanout) if isinstance(fanout, Sequence) else [fanout] * depth
        if len(limits) != depth:
            raise MinigatError(f"fanout has {len(limits)} numbers for {depth} layers; give one, or one a layer")
        inputs = selection(nodes, "nodes", self.num_nodes)
        graphs: list[Graph] = []
        for limit in reversed(limits):
            if limit is None and graphs and graphs[0].num_receivers == graphs[0].num_nodes:
                graphs.insert(0, graphs[0])  # closed under neighbours: a further hop finds nothing new
                continue
            indptr, senders, edges, inputs = one_hop(self, inputs, limit, rng)
            weights, features = self.edge_data(edges)
            ids = frozen(inputs, np.int32), frozen(edges, np.int32)
            graphs.insert(0, Graph(indptr, senders, len(inputs), weights, features, *ids, self.degrees[inputs]))
        return ReceptiveField(inputs, tuple(graphs))

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies go through the constructor, so they are checked and read-only too."""
        return Graph, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def __repr__(self) -> str:
        parts = [f"{self.num_nodes:,} nodes"]
        if self.num_receivers != self.num_nodes:
            parts.append(f"{self.num_receivers:,} of them receivers")
        parts.append(f"{self.num_edges:,} edges with {np.count_nonzero(self.senders == self.receivers):,} self-loops")
        if self.num_receivers:
            counts = np.diff(self.indptr)
            parts.append(f"in-degree {counts.min()} to {counts.max():,} (mean {counts.mean():.1f})")
        if self.edge_weights is not None:
            parts.append("weighted")
        if self.edge_dim:
            parts.append(f"edge_dim {self.edge_dim}")
        return f"Graph({', '.join(parts)})"
