"""The Transformer's score (Vaswani et al., 2017), taken over a node's neighbours instead of a whole sentence."""

import math

from minigat.arrays import Floats, Index, floats
from minigat.equations.aggregate import aggregate_backward, aggregate_forward
from minigat.graph import Graph
from minigat.jit import Offsets, dots, empty, kernel, prefetch


def dot_score_forward(graph: Graph, queries: Floats, keys: Floats) -> Floats:
    """e_ij = q_i · k_j / √F'.

    queries is (receivers, K, F') and keys is (nodes, K, F'); the result is (E, K).
    """
    queries = floats(queries, "queries", (graph.num_receivers, "K", "F'"))
    _, K, width = queries.shape
    keys = floats(keys, "keys", (graph.num_nodes, K, width), queries.dtype)
    e = empty((graph.num_edges, K), queries.dtype)
    _score(graph.rows, graph.indptr, graph.senders, queries, keys, math.sqrt(width), e)
    return e


@kernel
def _score(rows: range, indptr: Offsets, senders: Index, queries: Floats, keys: Floats, root: float, e: Floats) -> None:
    for i in rows:
        for edge in range(indptr[i], indptr[i + 1]):
            prefetch(keys, senders, edge)
            e[edge] = dots(queries[i], keys[senders[edge]]) * (1 / root)


def dot_score_backward(graph: Graph, queries: Floats, keys: Floats, d_e: Floats) -> tuple[Floats, Floats]:
    """d_q_i = Σ_j d_e_ij k_j / √F'   and   d_k_j = Σ_i d_e_ij q_i / √F'.

    These are equation 4 and its transpose, with d_e in the place of α.
    """
    d_queries = aggregate_forward(graph, d_e, keys)
    _, d_keys = aggregate_backward(graph, d_e, keys, queries, need_d_alpha=False)
    for gradient in d_queries, d_keys:
        gradient *= 1 / math.sqrt(gradient.shape[2])
    return d_queries, d_keys
