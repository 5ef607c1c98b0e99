"""The score of a pair of nodes (u, v), for link prediction. It reads their embeddings z and their counts."""

import numpy as np

from minigat.arrays import Floats, Index, floats, indices
from minigat.equations.sums import add
from minigat.graph.transpose import transposed
from minigat.jit import Offsets, Total, empty, inline, kernel, matmul, matmul_transposed, prefetch

LIMIT = 3


def affinity_forward(z: Floats, M: Floats, source: Index, target: Index) -> Floats:
    """a_uv = z_u M z_v. If M is the identity matrix, this is the dot product of the two embeddings.

    z is (nodes, F) and M is (F, F); the result has a number for each pair (source[p], target[p]).
    """
    z, M, source, target = _checked_pairs(z, M, source, target)
    a = empty(source.shape, z.dtype)
    _dot_each_pair(range(len(a)), source, target, matmul(z, M), z, a)
    return a


@kernel
def _dot_each_pair(pairs: range, source: Index, target: Index, zM: Floats, z: Floats, a: Floats) -> None:
    for p in pairs:
        prefetch(zM, source, p)
        prefetch(z, target, p)
        a[p] = np.sum(zM[source[p]] * z[target[p]])


def affinity_backward(z: Floats, M: Floats, source: Index, target: Index, d_a: Floats) -> tuple[Floats, Floats]:
    """d_z_u = Σ_v d_a_uv M z_v,   d_z_v = Σ_u d_a_uv z_u M   and   d_M = Σ_uv d_a_uv z_uᵀ z_v.

    A node can be in many pairs, at either end, and adds up a gradient from each.
    """
    z, M, source, target = _checked_pairs(z, M, source, target)
    d_a = floats(d_a, "d_a", source.shape, z.dtype)
    d_zM = _from_partners(source, target, d_a, z)
    as_source, as_target = matmul(d_zM, M.T), _from_partners(target, source, d_a, matmul(z, M))
    return add(as_source, as_target), matmul_transposed(z, d_zM)


def _from_partners(ends: Index, partners: Index, d_a: Floats, x: Floats) -> Floats:
    """For each node u, the sum of d_a[p] · x[partners[p]] over the pairs p in which ends[p] is u."""
    # Each node must gather its own sum, so the pairs are sorted by that end. Think of a graph in which pair p has
    # one edge, from the node ends[p]: its transpose lists the pairs of each node.
    one_edge_each = np.arange(len(ends) + 1, dtype=np.int32)
    rows, indptr, _, pairs = transposed(one_edge_each, ends.astype(np.int32), len(x))
    out = empty(x.shape, x.dtype)
    _sum_partners(rows, indptr, partners[pairs], d_a[pairs], x, out)
    return out


@kernel
def _sum_partners(rows: range, indptr: Offsets, partners: Index, d_a: Floats, x: Floats, out: Floats) -> None:
    for u in rows:
        out[u] = 0
        for p in range(indptr[u], indptr[u + 1]):
            prefetch(x, partners, p)
            out[u] += d_a[p] * x[partners[p]]


def pair_score_forward(a: Floats, counts: Floats, W: Floats, b: Floats, w: Floats, c: Floats) -> Floats:
    """s = t + w · ReLU([t ‖ counts] W + b) + c,   with t = a / √(1 + a² / 9).

    That is the affinity, corrected by a small network. Embeddings can learn the training edges by heart, so t stays
    between −3 and 3, where it cannot outvote the counts. It nears those limits slowly; tanh would round the best pairs
    to a tie. a is (pairs,), counts is (pairs, C), W is (1 + C, H), b and w are (H,), and c is (1,).
    """
    a, counts, W, b, w = _checked_network(a, counts, W, b, w)
    s = empty(a.shape, a.dtype)
    _small_network(range(len(s)), a / np.hypot(1, a / LIMIT), counts, W, b, w, float(c[0]), s)
    return s


@inline
def _hidden(t: Floats, counts: Floats, W: Floats, b: Floats) -> Floats:
    total = b + t * W[0]
    for n in range(len(counts)):
        total = total + counts[n] * W[1 + n]
    return np.maximum(total, 0)


@kernel
def _small_network(
    pairs: range, t: Floats, counts: Floats, W: Floats, b: Floats, w: Floats, c: float, s: Floats
) -> None:
    for p in pairs:
        s[p] = t[p] + np.sum(w * _hidden(t[p], counts[p], W, b)) + c


def pair_score_backward(
    a: Floats, counts: Floats, W: Floats, b: Floats, w: Floats, d_s: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """d_a, d_W, d_b, d_w and d_c. t was used twice, directly and in the network, so d_t has two terms."""
    a, counts, W, b, w = _checked_network(a, counts, W, b, w)
    d_s, root = floats(d_s, "d_s", a.shape, a.dtype), np.hypot(1, a / LIMIT)
    d_t, d_W, d_b, d_w = np.empty_like(a), np.zeros_like(W), np.zeros_like(b), np.zeros_like(w)
    _small_network_backward(range(len(a)), a / root, counts, W, b, w, d_s, d_t, d_W, d_b, d_w)
    return d_t / (root * root * root), d_W, d_b, d_w, d_s.sum(keepdims=True)


@kernel
def _small_network_backward(
    pairs: range, t: Floats, counts: Floats, W: Floats, b: Floats, w: Floats, d_s: Floats,
    d_t: Floats, d_W: Total, d_b: Total, d_w: Total,
) -> None:  # fmt: skip
    for p in pairs:
        hidden = _hidden(t[p], counts[p], W, b)
        d_before_relu = np.where(hidden > 0, d_s[p] * w, 0)
        d_t[p] = d_s[p] + np.sum(d_before_relu * W[0])
        d_w += d_s[p] * hidden
        d_b += d_before_relu
        d_W[0] += t[p] * d_before_relu
        for n in range(counts.shape[1]):
            d_W[1 + n] += counts[p, n] * d_before_relu


def _checked_pairs(z: Floats, M: Floats, source: Index, target: Index) -> tuple[Floats, Floats, Index, Index]:
    z = floats(z, "z", ("nodes", "F"))
    M = floats(M, "M", (z.shape[1],) * 2, z.dtype)
    return z, M, indices(source, "source", len(z)), indices(target, "target", len(z))


def _checked_network(a: Floats, counts: Floats, W: Floats, b: Floats, w: Floats) -> tuple[Floats, ...]:
    a = floats(a, "a", ("pairs",))
    W = floats(W, "W", ("1 + C", "H"), a.dtype)
    counts = floats(counts, "counts", (len(a), len(W) - 1), a.dtype)
    return a, counts, W, floats(b, "b", W.shape[1:], a.dtype), floats(w, "w", W.shape[1:], a.dtype)
