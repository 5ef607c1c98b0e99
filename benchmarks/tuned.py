"""The tuned peers: each library's own message-passing operators, with everything around them made as fast as we can.

- Sparse features stay sparse, through dropout and both directions of the first projection.
- Dropout cuts each 64-bit random number into four, which is several times faster than torch's own.
- Loops, edge order, sparse formats and fixed weights are prepared once. Adam is fused.
"""

import math
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

Params = dict[str, Tensor]


def dropout(x: Tensor, rate: float | None, training: bool) -> Tensor:
    if not (training and rate):
        return x
    bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    keep = bits.view(torch.int16)[: x.numel()].view(x.shape) >= round(rate * 65536) - 32768
    return x * keep.to(x.dtype).mul_(1 / (1 - rate))


class SparseRows:
    """A CSR pattern and its transpose, so that the backward product is one more embedding_bag and sorts nothing."""

    def __init__(self, rows: sparse.csr_matrix) -> None:
        by_column = sparse.csr_matrix((np.arange(rows.nnz), rows.indices, rows.indptr), rows.shape).tocsc()
        self.values, self.order = torch.from_numpy(rows.data), torch.from_numpy(by_column.data)
        self.forward = torch.from_numpy(rows.indices), torch.from_numpy(rows.indptr[:-1])
        self.backward = torch.from_numpy(by_column.indices), torch.from_numpy(by_column.indptr[:-1])


class SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, dense: Tensor, rows: SparseRows, values: Tensor) -> Tensor:
        context.rows, context.values = rows, values
        columns, offsets = rows.forward
        return functional.embedding_bag(columns, dense.detach(), offsets, mode="sum", per_sample_weights=values)

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor, None, None]:
        (nodes, offsets), values = context.rows.backward, context.values.index_select(0, context.rows.order)
        return (
            functional.embedding_bag(nodes, d_out.contiguous(), offsets, mode="sum", per_sample_weights=values),
            None,
            None,
        )


class PyG:
    def __init__(self, edge_index: Tensor, nodes: int) -> None:
        from torch_geometric import utils

        self.utils, (self.source, self.target), self.nodes = utils, edge_index, nodes
        self.matrix: SparseRows | None = None

    def add(self, of_receiver: Tensor, of_sender: Tensor) -> Tensor:
        return of_receiver.index_select(0, self.target) + of_sender.index_select(0, self.source)

    def dot(self, of_receiver: Tensor, of_sender: Tensor) -> Tensor:
        return (of_receiver.index_select(0, self.target) * of_sender.index_select(0, self.source)).sum(-1)

    def softmax(self, e: Tensor) -> Tensor:
        return self.utils.softmax(e, self.target, num_nodes=self.nodes)

    def aggregate(self, alpha: Tensor, values: Tensor) -> Tensor:
        return self.utils.scatter(alpha[..., None] * values.index_select(0, self.source), self.target, 0, self.nodes)

    def aggregate_fixed(self, weights: Tensor, values: Tensor) -> Tensor:
        """A sparse product, as GCNConv does when it is given a sparse matrix."""
        if self.matrix is None:
            entries = weights.numpy(), (self.target.numpy(), self.source.numpy())
            self.matrix = SparseRows(sparse.csr_matrix(entries, (self.nodes, self.nodes)))
        return SparseProduct.apply(values.flatten(1), self.matrix, self.matrix.values).view(values.shape)


class DGL:
    def __init__(self, edge_index: Tensor, nodes: int) -> None:
        import dgl

        self.ops, self.graph = dgl.ops, dgl.graph(tuple(edge_index.int()), num_nodes=nodes)
        self.graph.create_formats_()

    def add(self, of_receiver: Tensor, of_sender: Tensor) -> Tensor:
        return self.ops.u_add_v(self.graph, of_sender, self.receivers(of_receiver))

    def receivers(self, rows: Tensor) -> Tensor:
        return rows[: self.graph.num_dst_nodes()] if self.graph.is_block else rows

    def dot(self, of_receiver: Tensor, of_sender: Tensor) -> Tensor:
        return self.ops.u_dot_v(self.graph, of_sender, of_receiver)[..., 0]

    def softmax(self, e: Tensor) -> Tensor:
        return self.ops.edge_softmax(self.graph, e)

    def aggregate(self, alpha: Tensor, values: Tensor) -> Tensor:
        return self.ops.u_mul_e_sum(self.graph, values, alpha[..., None])

    def aggregate_fixed(self, weights: Tensor, values: Tensor) -> Tensor:
        return self.ops.u_mul_e_sum(self.graph, values.flatten(1), weights[:, None]).view(values.shape)


LIBRARIES = {"pyg": PyG, "dgl": DGL}


def fixed_weights(kind: str, source: Tensor, target: Tensor) -> Tensor | None:
    """Each edge's weight, in the models that do not learn one."""
    if kind == "gin":
        return torch.ones(len(source))
    if kind not in ("gcn", "const", "sage"):
        return None
    degree = torch.bincount(target).float()
    return (degree[source] * degree[target]).rsqrt() if kind == "gcn" else 1 / degree[target]


class Tuned(torch.nn.Module):
    """minigat's network, with its weights, on PyG's or DGL's operators."""

    def __init__(self, library: str, about: dict[str, Any], params: Params, edge_index: Tensor, features: Any) -> None:
        super().__init__()
        self.kind, self.layers, self.named = about["kind"], about["layers"], params
        self.weights = torch.nn.ParameterList(params.values())
        self.graph = LIBRARIES[library](edge_index, features.shape[0])
        self.features = SparseRows(features) if sparse.issparse(features) else features
        self.fixed = fixed_weights(self.kind, *edge_index)
        norms = (number for number, layer in enumerate(self.layers) if layer["type"] == "BatchNorm")
        widths = {number: len(params[f"{number}.beta"]) for number in norms}
        self.averages = {number: (torch.zeros(width), torch.ones(width)) for number, width in widths.items()}

    def forward(self, features: Tensor | None = None, blocks: Any = None) -> Tensor:
        """On the whole graph, or on DGL's sampled blocks and their features."""
        h = self.features if features is None else features
        for number, layer in enumerate(self.layers):
            prefix = f"{number}."
            p = {k.removeprefix(prefix): v for k, v in self.named.items() if k.startswith(prefix)}
            if blocks:
                self.graph.graph = blocks[number]
            if layer["type"] == "BatchNorm":
                h = functional.batch_norm(h, *self.averages[number], p["gamma"], p["beta"], self.training)
            elif layer["type"] != "Activation":
                h = self.layer(h, layer, p)
            h = getattr(functional, layer["activation"])(h, inplace=True) if layer["activation"] else h
        return h

    def layer(self, h: Any, layer: dict[str, Any], p: Params) -> Tensor:
        rows = h if isinstance(h, SparseRows) else None
        h = dropout(h.values if rows else h, layer["dropout"], self.training)

        def project(name: str) -> Tensor:
            W = p[name].flatten(1)
            return (SparseProduct.apply(W, rows, h) if rows else h @ W).view(-1, *p[name].shape[1:])

        if layer["type"] == "DenseLayer":
            out = project("W")
        elif layer["type"] == "SAGELayer":
            out = self.graph.aggregate_fixed(self.fixed, project("W_neighbour")) + project("W_self")
        elif layer["type"] == "GINLayer":
            Wh = project("W")
            summed = torch.addcmul(self.graph.aggregate_fixed(self.fixed, Wh), 1 + p["epsilon"], Wh)
            out = ((summed + p["bias_hidden"]).relu_().flatten(1) @ p["W_out"].flatten(1))[:, None]
        else:
            out = self.aggregate(layer, *self.attend(project, p))
        out = out + p["bias"]
        out = out.flatten(1) if layer["concat"] or out.shape[1] == 1 else out.mean(1)
        return out + (project("W_skip")[:, 0] if "W_skip" in p else h) if layer["skip"] else out

    def aggregate(self, layer: dict[str, Any], alpha: Tensor | None, values: Tensor) -> Tensor:
        values = dropout(values, layer["value_dropout"], self.training)
        if alpha is None and not (self.training and layer["attention_dropout"]):
            return self.graph.aggregate_fixed(self.fixed, values)
        alpha = self.fixed[:, None].expand(-1, values.shape[1]) if alpha is None else alpha
        return self.graph.aggregate(dropout(alpha, layer["attention_dropout"], self.training), values)

    def attend(self, project: Any, p: Params) -> tuple[Tensor | None, Tensor]:
        if self.kind == "gat":
            Wh = project("W")
            # Both halves of a as one block-diagonal matrix: a product is faster than multiplying and summing.
            halves = torch.cat([torch.block_diag(*p[name][:, :, None]) for name in ("a_self", "a_neighbour")], dim=1)
            s_self, s_neighbour = (Wh.flatten(1) @ halves).chunk(2, dim=1)
            z = self.graph.add(s_self.contiguous(), s_neighbour.contiguous())
            return self.graph.softmax(functional.leaky_relu(z, 0.2, inplace=True)), Wh
        if self.kind == "gatv2":
            Wh = project("W_neighbour")
            z = functional.leaky_relu(self.graph.add(project("W_self"), Wh), 0.2, inplace=True)
            return self.graph.softmax(z.flatten(1) @ torch.block_diag(*p["a"][:, :, None])), Wh
        if self.kind == "transformer":
            e = self.graph.dot(project("W_query") / math.sqrt(p["W_key"].shape[2]), project("W_key"))
            return self.graph.softmax(e), project("W_value")
        return None, project("W")
