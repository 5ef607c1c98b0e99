"""One step outwards from a set of nodes: the building block of receptive fields and of neighbour sampling."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from minigat.arrays import Floats, Index, check_count
from minigat.errors import MinigatError
from minigat.graph.csr import offsets_of, take_rows
from minigat.jit import InOrder, kernel

if TYPE_CHECKING:
    from minigat.graph.graph import Graph


class Hop(NamedTuple):
    indptr: Index
    senders: Index  # as positions in `nodes`
    edges: Index  # as numbered in the whole graph
    nodes: Index  # the receivers, then their other neighbours


def one_hop(graph: "Graph", receivers: Index, fanout: int | None, rng: np.random.Generator | None) -> Hop:
    """The edges into `receivers`, renumbered. The time depends on those edges, not on the size of the graph."""
    indptr = graph.indptr
    if fanout is None:
        offsets, edges = take_rows(indptr, receivers)
    else:
        check_count(fanout, "fanout")
        if rng is None:
            raise MinigatError("fanout draws neighbours at random, so it needs an rng")
        offsets, edges = _sample(graph, receivers, fanout, rng)
    neighbours = graph.senders.take(edges).astype(np.intp)  # NumPy would convert 32-bit indices at every use
    position = np.empty(len(indptr) - 1, np.int32)  # only the entries written below are read
    position[neighbours] = turns = np.arange(len(neighbours), dtype=np.int32)  # a node keeps just one of its turns
    position[receivers] = -1
    others = neighbours.compress(position[neighbours] == turns)
    if fanout is None and len(others):
        # In order of degree, each loop over a node's edges is as long as the last, which the processor can predict.
        others.sort()
        others = others[
            np.argsort(np.minimum(indptr[others + 1] - indptr[others], 255).astype(np.uint8), kind="stable")
        ]
    nodes = np.concatenate([receivers, others])
    position[nodes] = np.arange(len(nodes), dtype=np.int32)
    return Hop(offsets, position[neighbours], edges, nodes)


def _sample(graph: "Graph", receivers: Index, fanout: int, rng: np.random.Generator) -> tuple[Index, Index]:
    """Each node's loop and at most `fanout` of its other edges, drawn without replacement. A hub costs no more."""
    starts, loops = graph.indptr[receivers], graph.loop_edges[receivers]
    others = graph.indptr[receivers + 1] - starts - (loops >= 0)
    most = int(others.max(initial=0))
    offsets = offsets_of(np.minimum(others, min(fanout, most)) + (loops >= 0))
    edges, taken_by = np.empty(offsets[-1], np.int64), np.zeros(most, np.int32)
    _draw(range(len(receivers)), offsets, starts, others, loops, rng.random(len(edges)), taken_by, edges)
    return offsets, edges


@kernel
def _draw(
    rows: InOrder, offsets: Index, starts: Index, others: Index, loops: Index, chance: Floats, taken_by: Index,
    edges: Index,
) -> None:  # fmt: skip
    """Floyd's algorithm: each turn draws among one number more than the last, and takes the newest for a repeat."""
    for i in rows:
        first, loop = offsets[i], loops[i]
        count = offsets[i + 1] - first - (loop >= 0)
        for turn in range(count):
            newest = others[i] - count + turn
            drawn = int(chance[first + turn] * (newest + 1))
            if taken_by[drawn] == i + 1 or count == others[i]:
                drawn = int(newest)
            taken_by[drawn] = i + 1
            edge = starts[i] + drawn
            edges[first + turn] = edge + (0 <= loop <= edge)  # step over the loop
        if loop >= 0:
            edges[first + count] = loop
