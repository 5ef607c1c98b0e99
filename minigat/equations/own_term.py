"""GIN's term for the node itself, whose weight 1 + ε is learned."""

import numpy as np

from minigat.arrays import Floats, floats
from minigat.jit import Total, empty, kernel


def own_term_forward(heard: Floats, h: Floats, epsilon: Floats) -> Floats:
    """out_i = heard_i + (1 + ε) h_i. heard, h and the result are (receivers, F), and ε is (1,)."""
    heard = floats(heard, "heard", ("receivers", "F"))
    out = empty(heard.shape, heard.dtype)
    _add_own(range(len(out)), heard, floats(h, "h", out.shape, out.dtype), 1 + float(epsilon[0]), out)
    return out


@kernel
def _add_own(rows: range, heard: Floats, h: Floats, weight: float, out: Floats) -> None:
    for i in rows:
        out[i] = heard[i] + weight * h[i]


def own_term_backward(h: Floats, epsilon: Floats, d_out: Floats) -> tuple[Floats, Floats]:
    """d_h_i = (1 + ε) d_out_i   and   d_ε = Σ_i d_out_i · h_i. The gradient of `heard` is d_out itself."""
    h = floats(h, "h", ("receivers", "F"))
    d_h, products = empty(h.shape, h.dtype), np.zeros(h.shape[1], h.dtype)
    _own_backward(range(len(h)), h, 1 + float(epsilon[0]), floats(d_out, "d_out", h.shape, h.dtype), d_h, products)
    return d_h, products.sum(keepdims=True)


@kernel
def _own_backward(rows: range, h: Floats, weight: float, d_out: Floats, d_h: Floats, products: Total) -> None:
    for i in rows:
        d_h[i] = weight * d_out[i]
        products += d_out[i] * h[i]
