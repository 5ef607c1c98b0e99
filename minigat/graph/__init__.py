"""Graphs and sparse features as the kernels read them."""

from minigat.graph.batch import JoinedGraphs, batch_graphs
from minigat.graph.features import Features, FeaturesLike, SparseFeatures, as_features
from minigat.graph.graph import Graph, ReceptiveField

__all__ = [
    "Features",
    "FeaturesLike",
    "Graph",
    "JoinedGraphs",
    "ReceptiveField",
    "SparseFeatures",
    "as_features",
    "batch_graphs",
]
