"""Dense matrix products on the engine's threads.

BLAS repacks its operands first. That repays only if both sides of the weights are long, so narrow products go to
tiles.py instead.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from minigat.arrays import Floats
from minigat.deferred import Deferred
from minigat.jit.arguments import MAX_WIDTH
from minigat.jit.kernel import Total, kernel
from minigat.jit.memory import aligned, empty, zeros
from minigat.jit.threads import one_blas_thread, run_blocks
from minigat.jit.tiles import add_transposed_product, product

WORTH_COMPILING = 1 << 16  # multiplications
NARROW = 128
BLAS_BLOCK_PRODUCTS = 1 << 23  # multiplications that make a block worth another thread's waking
BLAS_BLOCK_ROWS = 512  # the weights are repacked for each block, which takes this many rows to repay
MOST_BLAS_BLOCKS = 32


def matmul(x: Floats | Deferred, weights: Floats) -> Floats:
    """x @ weights, for contiguous x of (nodes, F)."""
    out = empty((len(x), weights.shape[1]), x.dtype)
    if _tiled(len(x), *weights.shape):
        weights = weights if weights.flags.c_contiguous else aligned(weights, x.dtype)
        for rows, piece in _pieces(x):
            _product(range(len(piece)), piece, weights, out[rows])
        return out
    whole, blocks = np.asarray(x), _blas_blocks(len(x), *weights.shape)
    with one_blas_thread:
        run_blocks(lambda n: np.dot(whole[blocks[n]], weights, out=out[blocks[n]]), len(blocks))
    return out


def matmul_transposed(x: Floats | Deferred, y: Floats) -> Floats:
    """x.T @ y, a sum over the nodes that both have as rows."""
    shape = x.shape[1], y.shape[1]
    if _tiled(len(x), *shape):
        total = zeros(shape, x.dtype)
        for rows, piece in _pieces(x):
            _transposed_product(range(len(piece)), piece, y[rows], total)
        return total
    whole, blocks = np.asarray(x), _blas_blocks(len(x), *shape)
    parts = empty((len(blocks), *shape), x.dtype)
    with one_blas_thread:
        run_blocks(lambda n: np.dot(whole[blocks[n]].T, y[blocks[n]], out=parts[n]), len(blocks))
    return np.asarray(parts.sum(axis=0))


def _pieces(x: Floats | Deferred) -> Iterable[tuple[slice, Floats]]:
    return x.pieces() if isinstance(x, Deferred) else [(slice(None), x)]


@kernel
def _product(rows: range, x: Floats, weights: Floats, out: Floats) -> None:
    product(rows, x, weights, out)


@kernel
def _transposed_product(rows: range, x: Floats, y: Floats, total: Total) -> None:
    add_transposed_product(rows, x, y, total)


def _tiled(nodes: int, features: int, columns: int) -> bool:
    narrow = min(features, columns) <= NARROW and max(features, columns) <= MAX_WIDTH
    return narrow and nodes * features * columns >= WORTH_COMPILING


def _blas_blocks(nodes: int, features: int, columns: int) -> list[slice]:
    most = min(nodes * features * columns // BLAS_BLOCK_PRODUCTS, nodes // max(BLAS_BLOCK_ROWS, min(features, columns)))
    count = min(1 << (most | 1).bit_length() - 1, MOST_BLAS_BLOCKS)  # a power of two shares out evenly
    return [slice(*ends) for ends in pairwise(nodes * block // count for block in range(count + 1))]
