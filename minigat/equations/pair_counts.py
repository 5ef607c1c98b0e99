"""What the graph alone says about a pair of nodes. These are inputs, so they have no backward pass.

Message passing cannot find them: it computes each node by itself, and never learns that two nodes share a neighbour.
"""

from typing import NamedTuple

import numpy as np

from minigat.arrays import Floats, Index
from minigat.graph.pairs import Neighbours
from minigat.jit import kernel

# They bring each column of `pair_counts` near 0 with a spread near 1, where a network learns fastest.
CENTRES, SCALES = np.array([0.5, 0.5, 0, 0, 1, 1.5]), np.array([4, 4, 4, 4, 1, 1])
COUNTS = len(CENTRES)


class Common(NamedTuple):
    """Three sums over the neighbours w that both nodes have. A hub says little, so two of the sums discount it."""

    number: Floats  # Σ 1
    adamic_adar: Floats  # Σ 1 / log(degree of w)
    resource: Floats  # Σ 1 / (degree of w), known as the resource allocation index


def common_neighbours(neighbours: Neighbours, source: Index, target: Index) -> Common:
    """Each neighbour of the end that has fewer is looked up among those of the other, so a hub costs little."""
    swap = neighbours.degrees[source] > neighbours.degrees[target]
    few, many = np.where(swap, target, source).astype(np.int64), np.where(swap, source, target).astype(np.int64)
    sums = np.zeros((len(few), 3))
    _common_neighbours(range(len(few)), few, many, neighbours.indptr, neighbours.nodes, sums)
    return Common(*sums.T)


@kernel
def _common_neighbours(pairs: range, few: Index, many: Index, indptr: Index, nodes: Index, sums: Floats) -> None:
    for p in pairs:
        low, end = indptr[many[p]], indptr[many[p] + 1]
        for position in range(indptr[few[p]], indptr[few[p] + 1]):
            w, high = nodes[position], end
            while low < high:  # a binary search for w; both lists rise, so `low` never has to go back
                middle = low + (high - low) // 2
                if nodes[middle] < w:
                    low = middle + 1
                else:
                    high = middle
            if low < end and nodes[low] == w:
                degree = max(indptr[w + 1] - indptr[w], 2)  # it is 1 only if a node is paired with itself
                sums[p, 0] += 1
                sums[p, 1] += 1 / np.log(degree)
                sums[p, 2] += 1 / degree


def pair_counts(neighbours: Neighbours, source: Index, target: Index, common: Common, directed: bool) -> Floats:
    """(pairs, 6): the three sums, the share of all their neighbours that the two have in common, and two degrees.

    The degrees are the edges that the source sends and that the target receives. Without direction they are the
    smaller and the larger degree, so that (u, v) and (v, u) get the same row. log(1 + x) keeps every number small.
    """
    one, other = neighbours.degrees[source], neighbours.degrees[target]
    jaccard = common.number / np.maximum(one + other - common.number, 1)
    if directed:
        degrees = neighbours.sent[source], neighbours.received[target]
    else:
        degrees = np.minimum(one, other), np.maximum(one, other)
    return np.asarray((np.log1p(np.column_stack([*common, jaccard, *degrees])) - CENTRES) * SCALES)
