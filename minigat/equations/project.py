"""The shared linear map that comes before everything else: Wh, for dense and for sparse features."""

from minigat.arrays import Floats, Index, floats
from minigat.graph import FeaturesLike, SparseFeatures, as_features
from minigat.jit import Offsets, Total, as_rows, empty, kernel, matmul, matmul_transposed, nonzero, zeros


def project_forward(h: FeaturesLike, W: Floats) -> Floats:
    """The Wh of equation 1, for every node and head:  Wh_i = Σ_f h_if W_f.

    h is (nodes, F), dense or sparse; W is (F, K, F'); the result is (nodes, K, F').
    """
    W = floats(W, "W", ("F", "K", "F'"))
    F, K, width = W.shape
    h = as_features(h, ("nodes", F), W.dtype)
    nodes = h.shape[0]
    if isinstance(h, SparseFeatures):
        Wh = empty((nodes, K, width), W.dtype)
        _project_sparse(range(nodes), h.indptr, h.columns, h.values, as_rows(W), as_rows(Wh))
        return Wh
    # Side by side, the K heads are one matrix of K · F' columns.
    return matmul(h, W.reshape(F, K * width)).reshape(nodes, K, width)


@kernel
def _project_sparse(rows: range, indptr: Offsets, columns: Index, values: Floats, W: Floats, Wh: Floats) -> None:
    for i in rows:
        for k in range(W.shape[1]):
            total = 0.0
            for entry in range(indptr[i], indptr[i + 1]):
                total += values[entry] * W[columns[entry], k]
            Wh[i, k] = total


def project_backward(h: FeaturesLike, W: Floats, d_Wh: Floats, need_d_h: bool = True) -> tuple[Floats | None, Floats]:
    """d_h = d_Wh Wᵀ  and  d_W = hᵀ d_Wh.

    Sparse features are data, never an earlier layer's output, so their d_h is None.
    """
    W = floats(W, "W", ("F", "K", "F'"))
    F, K, width = W.shape
    h = as_features(h, ("nodes", F), W.dtype)
    nodes = h.shape[0]
    d_Wh = floats(d_Wh, "d_Wh", (nodes, K, width), W.dtype)
    if isinstance(h, SparseFeatures):
        d_W = zeros(W.shape, W.dtype)
        _project_sparse_backward(range(nodes), h.indptr, h.columns, h.values, as_rows(d_Wh), as_rows(d_W))
        return None, d_W
    d_Wh = d_Wh.reshape(nodes, K * width)
    d_h = matmul(d_Wh, W.reshape(F, K * width).T) if need_d_h else None
    return d_h, matmul_transposed(h, d_Wh).reshape(W.shape)


@kernel
def _project_sparse_backward(
    rows: range, indptr: Offsets, columns: Index, values: Floats, d_Wh: Floats, d_W: Total
) -> None:
    for i in rows:
        for k in range(d_W.shape[1]):
            for entry in nonzero(values, indptr[i], indptr[i + 1]):
                d_W[columns[entry], k] += values[entry] * d_Wh[i, k]
