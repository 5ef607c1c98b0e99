"""Additions that the paper's equations leave out: the bias, and two paths that meet, as at a skip connection."""

import numpy as np

from minigat.arrays import Floats, floats
from minigat.jit import Total, as_rows, empty, kernel


def bias_forward(h: Floats, bias: Floats) -> Floats:
    """h_i + b, with h of (nodes, K, F') and a bias for each head, (K, F')."""
    h = floats(h, "h", ("nodes", "K", "F'"))
    bias = floats(bias, "bias", h.shape[1:], h.dtype)
    out, rows = empty(h.shape, h.dtype), as_rows(h)
    _add_bias(range(len(h)), rows, bias.reshape(rows.shape[1:]), out.reshape(rows.shape))
    return out


@kernel
def _add_bias(rows: range, h: Floats, bias: Floats, out: Floats) -> None:
    for i in rows:
        for k in range(h.shape[1]):
            out[i, k] = h[i, k] + bias[k]


def bias_backward(d_out: Floats) -> Floats:
    """d_b = Σ_i d_out_i, since every node used the same b. The gradient of h is d_out itself."""
    d_out = floats(d_out, "d_out", ("nodes", "K", "F'"))
    rows = as_rows(d_out)
    d_bias = np.zeros(rows.shape[1:], d_out.dtype)
    _sum_nodes(range(len(rows)), rows, d_bias)
    return d_bias.reshape(d_out.shape[1:])


@kernel
def _sum_nodes(rows: range, d_out: Floats, d_bias: Total) -> None:
    for i in rows:
        for k in range(d_out.shape[1]):
            d_bias[k] += d_out[i, k]


def add(a: Floats, b: Floats) -> Floats:
    """a + b. If b covers only the receivers, which come first, the other rows of a pass through."""
    a = floats(a, "a")
    b = floats(b, "b", a[: len(b)].shape, a.dtype)
    out = empty(a.shape, a.dtype)
    _add(range(b.size), a.ravel(), b.ravel(), out.ravel())
    out[len(b) :] = a[len(b) :]
    return out


@kernel
def _add(entries: range, a: Floats, b: Floats, out: Floats) -> None:
    for n in entries:
        out[n] = a[n] + b[n]
