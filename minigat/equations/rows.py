"""Choosing some rows of an array, such as the labelled nodes' outputs or a mini-batch's features."""

from typing import Any

from numpy.typing import ArrayLike

from minigat.arrays import Floats, selection
from minigat.jit import get_rows, set_rows, zeros


def pick_rows(out: Any, nodes: ArrayLike | None) -> Any:
    """out[nodes], or all rows if `nodes` is None."""
    return out if nodes is None else get_rows(out, selection(nodes, "nodes", len(out)))


def spread_rows(d_rows: Floats, nodes: ArrayLike | None, count: int) -> Floats:
    """The backward pass of `pick_rows`: each gradient goes back to its node, and the other nodes get 0."""
    if nodes is None:
        return d_rows
    d_out = zeros((count, d_rows.shape[1]), d_rows.dtype)
    set_rows(d_out, selection(nodes, "nodes", count), d_rows)  # d_out[nodes] = d_rows
    return d_out
