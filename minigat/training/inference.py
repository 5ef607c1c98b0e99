"""Exact outputs for a graph of any size, computed in chunks."""

from typing import Any

import numpy as np

from minigat.arrays import Floats, Index
from minigat.datasets import Dataset
from minigat.equations import readout_forward
from minigat.graph import Graph
from minigat.jit import one_blas_thread
from minigat.models import DenseLayer, GATLayer, Model

CHUNK = 1 << 26  # numbers that one chunk of one layer may hold


def outputs(model: Model, data: Dataset, items: Index | None = None) -> Floats:
    """The raw outputs for these nodes or graphs, or for all."""
    everyone = np.arange(data.num_nodes)
    if model.architecture.readout is None:
        return through_layers(model.layers, data, everyone if items is None else items)
    offsets = [0, data.num_nodes] if data.offsets is None else data.offsets
    pooled = readout_forward(
        through_layers(model.layers[:-1], data, everyone), offsets, model.architecture.readout == "mean"
    )
    head: Any = model.layers[-1]
    out: Floats = head.forward(None, pooled if items is None else pooled[items])[0]
    return out


def fits_one_chunk(layer: GATLayer | DenseLayer, graph: Graph) -> bool:
    return graph.num_edges * layer.sizes.heads + graph.num_nodes * _row_size(layer) <= CHUNK


def _row_size(layer: GATLayer | DenseLayer) -> int:
    return 2 * layer.sizes.heads * layer.sizes.width


def through_layers(layers: list[GATLayer | DenseLayer], data: Dataset, nodes: Index) -> Floats:
    """A layer at a time, so that no node is computed twice however many others depend on it."""
    graph, h = data.graph, data.features
    with one_blas_thread:
        for number, layer in enumerate(layers):
            hops_left = sum(isinstance(later, GATLayer) for later in layers[number + 1 :])
            if fits_one_chunk(layer, graph):
                h = layer.forward(graph, h, check=False)[0]
            else:
                h = _in_chunks(layer, graph, h, np.flatnonzero(graph.within(nodes, hops_left)))
    return np.asarray(h[nodes])


def _in_chunks(layer: GATLayer | DenseLayer, graph: Graph, h: Any, receivers: Index) -> Floats:
    """The layer's output, with a row for every node; only those of `receivers` are filled in."""
    out = np.empty((graph.num_nodes, layer.out_columns), layer.dtype)
    # At worst, every edge of a chunk brings in a sender of its own.
    cost = np.cumsum(np.diff(graph.indptr)[receivers] + 1, dtype=np.int64) * (_row_size(layer) + layer.sizes.heads)
    for chunk in np.split(receivers, np.flatnonzero(np.diff(cost // CHUNK)) + 1):
        field = graph.receptive_field(chunk, depth=int(isinstance(layer, GATLayer)))
        out[chunk] = layer.forward((*field.graphs, graph)[0], h[field.inputs], check=False)[0]
    return out
