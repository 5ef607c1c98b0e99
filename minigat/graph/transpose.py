"""The same edges grouped by sender, which is how a backward pass walks them."""

from typing import NamedTuple

import numpy as np

from minigat.arrays import Index, frozen
from minigat.jit import InOrder, kernel


class Transpose(NamedTuple):
    """The same edges by sender: for p from indptr[j] to indptr[j + 1] − 1, edge `edges[p]` is j → `receivers[p]`."""

    rows: range
    indptr: Index
    receivers: Index
    edges: Index


def transposed(indptr: Index, senders: Index, num_nodes: int) -> Transpose:
    by_sender = np.zeros(num_nodes + 2, np.int32)
    receivers, edges = np.empty_like(senders), np.empty_like(senders)
    _sort_by_sender(range(len(indptr) - 1), indptr, senders, by_sender, receivers, edges)
    return Transpose(range(num_nodes), *(frozen(part, np.int32) for part in (by_sender[:-1], receivers, edges)))


@kernel
def _sort_by_sender(rows: InOrder, indptr: Index, senders: Index, ends: Index, receivers: Index, edges: Index) -> None:
    """A counting sort. Sender j's next free position is ends[j + 1], which therefore finishes where j's edges end."""
    for j in senders:
        ends[j + 2] += 1
    for j in range(2, len(ends)):
        ends[j] += ends[j - 1]
    for i in rows:
        for edge in range(indptr[i], indptr[i + 1]):
            position = ends[senders[edge] + 1]
            receivers[position], edges[position] = i, edge
            ends[senders[edge] + 1] = position + 1
