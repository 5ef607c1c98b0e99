"""Finding the best pairs without scoring all N × N of them.

A pair scores well because its nodes share neighbours, or because their embeddings fit. Each reason has a cheap search
that keeps a shortlist, a block of rows at a time. The model then scores the two shortlists.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from minigat.arrays import Floats, Index
from minigat.equations.pair_counts import common_neighbours
from minigat.graph.csr import distinct, offsets_of
from minigat.graph.pairs import Neighbours, OpenPairs
from minigat.jit import one_blas_thread
from minigat.machine import check_fits
from minigat.training.links.scoring import Scorer

SHORTLIST = 100_000  # pairs for each reason, or ten times as many as were asked for
BLOCK = 1 << 18  # pairs that are looked at together
PATHS_AN_EDGE, LEAST_PATHS = 50, 1 << 28  # how many paths of two edges are followed
POOL = 1 << 13  # nodes whose embeddings are compared, all with all


class Found(NamedTuple):
    source: Index
    target: Index
    values: Floats

    def highest(self, count: int) -> "Found":
        """In falling order. Of equal values, the earlier comes first."""
        order = np.argsort(-self.values, kind="stable")[:count]
        return Found(self.source[order], self.target[order], self.values[order])


def best_pairs(scorer: Scorer, open_pairs: OpenPairs, top: int, near: Found | None = None) -> Found:
    """The `top` open pairs with the highest scores. Without direction, a pair is listed once.

    `near` is the result of `near_pairs`, if the caller has that already.
    """
    N, alike = len(scorer.z), Shortlist(open_pairs, top, scorer.layer.directed)
    near = near or near_pairs(scorer.neighbours, open_pairs, top, scorer.layer.directed)
    lists = near, _by_affinity(scorer.z, scorer.layer.M, alike)
    source, target = np.divmod(distinct(np.concatenate([found.source * N + found.target for found in lists])), N)
    return Found(source, target, scorer.scores(source, target)).highest(top)


def best_partners(scorer: Scorer, open_pairs: OpenPairs, node: int, top: int) -> Found:
    """The same for the pairs that start at one node. There are fewer than N of those, so all are scored."""
    target = np.arange(len(scorer.z))
    target = target[open_pairs.contain(np.full_like(target, node), target)]
    source = np.full_like(target, node)
    return Found(source, target, scorer.scores(source, target)).highest(top)


def best_by_adamic_adar(neighbours: Neighbours, near: Found, top: int) -> Found:
    source, target, _ = near
    return Found(source, target, common_neighbours(neighbours, source, target).adamic_adar).highest(top)


class Shortlist:
    """The open pairs with the highest values so far. Once it is full, a new pair must be above `bar`."""

    def __init__(self, open_pairs: OpenPairs, top: int, directed: bool) -> None:
        self.open_pairs, self.directed, self.bar = open_pairs, directed, -np.inf
        self.size = min(max(SHORTLIST, 10 * top), len(open_pairs.first) ** 2)
        check_fits(200 * self.size, f"a search for {top:,} links", "Ask for fewer.")
        self.parts = [Found(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]

    def add(self, source: Index, target: Index, values: Floats) -> None:
        new = np.flatnonzero((values > self.bar) & (self.directed | (source < target)))
        new = new[self.open_pairs.contain(source[new], target[new])]
        self.parts.append(Found(source[new], target[new], values[new]))
        if sum(len(part.values) for part in self.parts) >= 2 * self.size:
            self.parts = [self.best()]
            self.bar = self.parts[0].values[-1]

    def best(self) -> Found:
        return Found(*map(np.concatenate, zip(*self.parts, strict=True))).highest(self.size)


def near_pairs(neighbours: Neighbours, open_pairs: OpenPairs, top: int, directed: bool) -> Found:
    """A shortlist by Adamic–Adar's sums. They are the entries of A D A, where D has 1 / log(degree) on its diagonal.

    A hub with d neighbours lies between d² pairs, and adds little to each. So where there are too many such paths, the
    largest hubs are left out of this search. The scores of the shortlist still count them.
    """
    shortlist = Shortlist(open_pairs, top, directed)
    degrees, N = neighbours.degrees.astype(np.int64), neighbours.num_nodes
    order, followed = np.argsort(degrees, kind="stable"), np.empty(N, bool)
    followed[order] = np.cumsum(degrees[order] ** 2) <= max(PATHS_AN_EDGE * len(neighbours.nodes), LEAST_PATHS)
    A = sparse.csr_matrix((np.ones(len(neighbours.nodes), np.float32), neighbours.nodes, neighbours.indptr), (N, N))
    DA = sparse.diags((followed / np.log(np.maximum(degrees, 2))).astype(np.float32), format="csr") @ A
    paths_before = offsets_of((degrees * followed)[neighbours.nodes])[neighbours.indptr[:-1]]
    # SciPy clears N numbers for every product, so a block has at least that much real work.
    starts = np.flatnonzero(np.diff(paths_before // max(BLOCK, N), prepend=-1))
    for start, stop in pairwise([*starts, N]):
        sums = (A[start:stop] @ DA).tocoo()
        shortlist.add(start + sums.row.astype(np.int64), sums.col, sums.data)
    return shortlist.best()


def _by_affinity(z: Floats, M: Floats, shortlist: Shortlist) -> Found:
    """A large product needs long vectors, so on a large graph only the nodes with the longest embeddings take part."""
    pool = np.sort(np.argsort(-np.einsum("nf,nf->n", z, z), kind="stable")[:POOL])
    z, rows = z[pool], BLOCK // POOL
    with one_blas_thread:
        for start in range(0, len(pool), rows):
            affinities = z[start : start + rows] @ M @ z.T
            source, target = np.divmod(np.flatnonzero(affinities > shortlist.bar), len(pool))
            shortlist.add(pool[start + source], pool[target], affinities[source, target])
    return shortlist.best()
