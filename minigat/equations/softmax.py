"""Equation 2: scores become weights that sum to 1 over each node's incoming edges."""

import numpy as np

from minigat.arrays import Floats, floats
from minigat.graph import Graph
from minigat.jit import Offsets, empty, kernel


def softmax_forward(graph: Graph, e: Floats) -> Floats:
    """Equation 2:  α_ij = exp(e_ij) / Σ_n exp(e_in), with n over i's neighbours.

    e and the result are (E, K).
    """
    e = floats(e, "e", (graph.num_edges, "K"))
    alpha = empty(e.shape, e.dtype)
    _softmax(graph.rows, graph.indptr, e, alpha)
    return alpha


@kernel
def _softmax(rows: range, indptr: Offsets, e: Floats, alpha: Floats) -> None:
    for i in rows:
        edges = range(indptr[i], indptr[i + 1])

        # Shifting a neighbourhood's scores changes no weight. With its own largest at 0, exp cannot overflow
        # and the total is at least 1. Each line handles all K heads at once.
        largest = -np.inf
        for edge in edges:
            largest = np.maximum(largest, e[edge])

        for edge in edges:
            alpha[edge] = np.exp(e[edge] - largest)

        total = 0.0
        for edge in edges:
            total += alpha[edge]

        for edge in edges:
            alpha[edge] /= total


def softmax_backward(graph: Graph, alpha: Floats, d_alpha: Floats) -> Floats:
    """d_e_ij = α_ij (d_α_ij − Σ_n α_in d_α_in).

    Raising e_ij raises α_ij and lowers i's other weights: ∂α_in/∂e_ij = α_in (δ_nj − α_ij). Summing that against
    d_α_in gives the line above, so a score gains only if its d_α beats the neighbourhood's weighted mean.
    """
    alpha = floats(alpha, "alpha", (graph.num_edges, "K"))
    d_alpha = floats(d_alpha, "d_alpha", alpha.shape, alpha.dtype)
    d_e = empty(alpha.shape, alpha.dtype)
    _softmax_backward(graph.rows, graph.indptr, alpha, d_alpha, d_e)
    return d_e


@kernel
def _softmax_backward(rows: range, indptr: Offsets, alpha: Floats, d_alpha: Floats, d_e: Floats) -> None:
    for i in rows:
        edges = range(indptr[i], indptr[i + 1])

        mean = 0.0
        for edge in edges:
            mean += alpha[edge] * d_alpha[edge]

        for edge in edges:
            d_e[edge] = alpha[edge] * (d_alpha[edge] - mean)
