"""What one step of link prediction reads: some edges to find, as many negatives, and a graph without those edges."""

from collections.abc import Iterator

import numpy as np

from minigat.arrays import Floats, Index
from minigat.graph import Graph, as_features
from minigat.graph.csr import distinct
from minigat.graph.pairs import Neighbours, only_edges, pair_keys
from minigat.models import Model
from minigat.models.layers.pair_score import Pairs
from minigat.training.batches import Batch, features_for, features_of
from minigat.training.links.negatives import training_negatives
from minigat.training.links.scoring import Scorer, pair_layer
from minigat.training.links.split import EdgeSplit
from minigat.training.recipes import Recipe

ROUNDS = 5  # in an epoch; each hides a fifth of the training edges


class PairBatches:
    """It takes the place of `Batches`.

    A held-out edge is not in the graph when it is scored. So an edge that is trained on must not be there either, or
    the model would only learn to notice that the two ends already exchange messages.
    """

    def __init__(self, data: EdgeSplit, model: Model, recipe: Recipe) -> None:
        self.data, self.model, self.recipe, self.layer = data, model, recipe, pair_layer(model)
        self.features = features_for(model, data)
        self.all_features = as_features(self.features, dtype=model.dtype)
        self.neighbours, self.open_pairs = Neighbours(data.graph), data.open_pairs(data.train)
        self.edges = data.edges_of(data.train)
        self.link_of_pair = self.open_pairs.joined.searchsorted(pair_keys(*self.edges.T))
        self.graphs = [(graph, self._link_of_each_edge(graph)) for graph in (data.graph, self.neighbours.both_ways)]

    def _link_of_each_edge(self, graph: Graph) -> Index:
        """The loops get the number after the last link's."""
        links = self.open_pairs.joined
        found = links.searchsorted(pair_keys(graph.senders, graph.receivers)).astype(np.int32)
        found[graph.senders == graph.receivers] = len(links)
        return found

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        """Every training edge once."""
        round_of_link = np.append(rng.permutation(len(self.open_pairs.joined)) % ROUNDS, ROUNDS).astype(np.int8)
        for number in range(ROUNDS):
            graph, both_ways = (only_edges(whole, round_of_link.take(links) != number) for whole, links in self.graphs)
            neighbours = Neighbours(graph, both_ways)
            hidden = rng.permutation(np.flatnonzero(round_of_link[self.link_of_pair] == number))
            size = self.recipe.batch_size or max(len(hidden), 1)
            for chosen in (hidden[start : start + size] for start in range(0, len(hidden), size)):
                negatives = training_negatives(len(chosen), self.open_pairs, neighbours, rng)
                pairs = self.layer.describe(neighbours, *np.vstack([self.edges[chosen], negatives]).T)
                items = np.concatenate([chosen, len(self.edges) + chosen])
                # These negatives have common neighbours too, so edges get no head start here: see docs/links.md.
                yield self._batch(graph, pairs._replace(prior=0.0), items, rng)

    def _batch(self, graph: Graph, pairs: Pairs, items: Index, rng: np.random.Generator) -> Batch:
        recipe, depth = self.recipe, self.model.depth
        if recipe.batch_size is None and recipe.fanout is None:
            return Batch((graph,) * depth, self.all_features, items, pairs=pairs)
        nodes = distinct(np.concatenate([pairs.source, pairs.target]))
        field = graph.receptive_field(nodes, depth, recipe.fanout if depth else None, rng)
        pairs = pairs._replace(source=nodes.searchsorted(pairs.source), target=nodes.searchsorted(pairs.target))
        return Batch(field.graphs, features_of(self.features, field.inputs, self.model.dtype), items, pairs=pairs)

    def outputs(self, items: Index) -> Floats:
        """The scores of these pairs, on the graph of all the training edges."""
        return Scorer(self.model, self.data, self.neighbours).scores(*self.data.pairs[items].T)[:, None]
