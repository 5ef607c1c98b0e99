"""Dense matrix products on the engine's threads.

BLAS repacks its operands first. That repays only if both sides of the weights are long, so narrow products go to
compiler/tiles.py instead.
"""

from itertools import pairwise

import numpy as np

from minigat.arrays import Floats
from minigat.jit.arguments import MAX_WIDTH, Total
from minigat.jit.blas import run_blocks
from minigat.jit.clearing import zeros
from minigat.jit.decorator import kernel
from minigat.jit.memory import aligned, empty
from minigat.jit.vocabulary import add_transposed_product, product

WORTH_COMPILING = 1 << 16  # multiplications
NARROW = 128
BLAS_BLOCK_PRODUCTS = 1 << 23  # multiplications that make a block worth another thread's waking
BLAS_BLOCK_ROWS = 512  # the weights are repacked for each block, which takes this many rows to repay
MOST_BLAS_BLOCKS = 32


def matmul(x: Floats, weights: Floats) -> Floats:
    """x @ weights, for contiguous x of (nodes, F)."""
    out, tiled = empty((len(x), weights.shape[1]), x.dtype), _tiled(len(x), *weights.shape)
    if tiled and not weights.flags.c_contiguous:
        weights = aligned(weights, x.dtype)
    (_product if tiled else _blas_product)(range(len(x)), x, weights, out)
    return out


def matmul_transposed(x: Floats, y: Floats) -> Floats:
    """x.T @ y, a sum over the nodes that both have as rows."""
    total = zeros((x.shape[1], y.shape[1]), x.dtype)
    tiled = _tiled(len(x), *total.shape)
    (_transposed if tiled else _blas_transposed)(range(len(x)), x, y, total)
    return total


def _tiled(nodes: int, features: int, columns: int) -> bool:
    # One column would fill no vector, and BLAS has a routine for it that repacks nothing.
    narrow = columns > 1 and min(features, columns) <= NARROW and max(features, columns) <= MAX_WIDTH
    return narrow and nodes * features * columns >= WORTH_COMPILING


@kernel
def _product(rows: range, x: Floats, weights: Floats, out: Floats) -> None:
    product(rows, x, weights, out)


@kernel
def _transposed(rows: range, x: Floats, y: Floats, total: Total) -> None:
    add_transposed_product(rows, x, y, total)


def _blas_product(rows: range, x: Floats, weights: Floats, out: Floats) -> None:
    blocks = _blas_blocks(len(rows), *weights.shape)
    run_blocks(lambda n: np.dot(x[blocks[n]], weights, out=out[blocks[n]]), len(blocks))


def _blas_transposed(rows: range, x: Floats, y: Floats, total: Floats) -> None:
    blocks = _blas_blocks(len(rows), *total.shape)
    parts = empty((len(blocks), *total.shape), x.dtype)
    run_blocks(lambda n: np.dot(x[blocks[n]].T, y[blocks[n]], out=parts[n]), len(blocks))
    for part in parts:
        total += part


def _blas_blocks(nodes: int, features: int, columns: int) -> list[slice]:
    most = min(nodes * features * columns // BLAS_BLOCK_PRODUCTS, nodes // max(BLAS_BLOCK_ROWS, min(features, columns)))
    if most < 2:
        return [slice(nodes)]
    count = min(1 << (most | 1).bit_length() - 1, MOST_BLAS_BLOCKS)  # a power of two shares out evenly
    return [slice(*ends) for ends in pairwise(nodes * block // count for block in range(count + 1))]
