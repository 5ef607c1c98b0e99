"""What a run for links does before and after the usual training loop."""

from dataclasses import replace

import numpy as np

from minigat.arrays import Index
from minigat.datasets import Dataset
from minigat.datasets.links import LINKS, for_links, partner_ranges
from minigat.equations.pair_counts import common_neighbours
from minigat.errors import MinigatError
from minigat.graph.pairs import Neighbours, are_among
from minigat.models import Model, ModelInfo, PairScore
from minigat.training.inference import through_layers
from minigat.training.links.scoring import Scorer
from minigat.training.links.search import Found, best_by_adamic_adar, best_pairs, near_pairs
from minigat.training.links.split import EdgeSplit, split_edges
from minigat.training.memory import check_model_fits
from minigat.training.metrics import roc_auc
from minigat.training.prediction import prepared_for
from minigat.training.recipes import Recipe
from minigat.training.result import Result
from minigat.training.tasks import Links

TOP = 100  # suggestions that are checked against the held-out edges
FEW = 50  # test edges
WIDTH = 32  # of the embeddings, if there is no hidden layer to take it from


def for_task(data: Dataset, task: object) -> Dataset:
    """task="links" can be asked of any data."""
    return for_links(data) if task == LINKS and isinstance(data, Dataset) else data


def split_and_model(data: Dataset, recipe: Recipe, seed: int) -> tuple[EdgeSplit, Recipe]:
    """The run's split, and the recipe with the model to start from: an encoder, and then the score of a pair."""
    rng, start = np.random.default_rng([seed, 1]), recipe.start
    if not isinstance(data, EdgeSplit):
        edge_seed = _edge_seed(data, start, seed)
        data = split_edges(data if start is None else prepared_for(start, data), edge_seed)
    if _was_trained(start):
        return data, recipe

    if start is None:
        heads, width = recipe.hidden_layers[-1] if recipe.hidden_layers else (1, WIDTH)
        check_model_fits(data.num_features, heads * width, recipe)
        start = Model(data.num_features, heads * width, recipe, seed=rng)
    elif start.info.class_names or start.level == "graph":
        raise MinigatError(
            "this model predicts labels, not links. To use its hidden layers as the encoder, in Python: "
            "model=mg.Model.from_layers(model.hidden_layers)"
        )
    layers = start.copy().layers
    if not layers[-1].scores_pairs:
        width = layers[-1].out_columns or through_layers(layers, start.steps, data, np.zeros(1, int)).shape[1]
        layers.append(PairScore(width, data.directed, seed=rng, dtype=start.dtype))
    first, stop = partner_ranges(data)
    edges = 2 * len(data.open_pairs(data.train).joined)
    layers[-1].state["sparsity"][...] = (stop - first).sum(dtype=np.int64) / edges
    model = Model.from_layers(layers, steps=start.steps)
    model.info = ModelInfo(LINKS, list(data.class_names), dict(data.preprocessing), edge_seed=data.edge_seed)
    model.info.self_loops = start.info.self_loops
    return data, replace(recipe, start=model)


def _was_trained(model: Model | None) -> bool:
    return model is not None and model.info.task == LINKS


def _edge_seed(data: Dataset, start: Model | None, seed: int) -> int:
    """A model that is trained further keeps its split. Another split would test it on edges that it has seen."""
    if start is None or not _was_trained(start):
        return seed if data.edge_seed is None else data.edge_seed
    if start.info.edge_seed is None:
        raise MinigatError("this model was trained on a split of your own; train it further on mg.split_edges(...) too")
    return start.info.edge_seed


def with_link_scores(result: Result, split: EdgeSplit) -> Result:
    """The baseline for links is Adamic–Adar's count, which needs no training."""
    links, (source, target) = beside_adamic_adar(result.model, split), split.pairs[split.test].T
    counts = common_neighbours(Neighbours(split.graph), source, target).adamic_adar
    metric = Links.metrics.get(result.metric)  # a task of the user's own may have others
    baseline = metric(counts[:, None], split.labels[split.test]) if metric else result.baseline
    notes = []
    if result.test_score <= baseline:
        notes.append(
            "The model does no better than counting common neighbours (Adamic–Adar). "
            "Try more features, another dropout (--dropout), or more epochs (--patience)."
        )
    if _was_trained(result.recipe.start):
        notes.append("If the edges have changed since this model was first trained, it may have seen the test edges.")
    if links["top"] < FEW:
        notes.append(f"The test has only {links['top']} edges, so its scores vary much; average several with --runs.")
    return replace(result, baseline=baseline, links=links, class_scores=None, notes=notes)


def beside_adamic_adar(model: Model, split: EdgeSplit, part: str = "test") -> dict[str, float]:
    """The model and the Adamic–Adar count on the "test" or "val" edges, which neither of them sees.

    The hits are the edges of that part among the `top` suggestions for the whole graph.
    """
    items, known = (split.test, [split.train, split.val]) if part == "test" else (split.val, [split.train])
    scorer, open_pairs, hidden = Scorer(model, split), split.open_pairs(*known), split.edges_of(items)
    top, (source, target), labels = min(TOP, len(hidden)), split.pairs[items].T, split.labels[items, 0]

    def number(source: Index, target: Index) -> Index:
        return np.asarray(source.astype(np.int64) * split.num_nodes + target)

    def hits(found: Found) -> int:
        return int(are_among(number(found.source, found.target), np.sort(number(*hidden.T))).sum())

    near = near_pairs(scorer.neighbours, open_pairs, top, scorer.layer.directed)
    found = hits(best_pairs(scorer, open_pairs, top, near))
    counted = hits(best_by_adamic_adar(scorer.neighbours, near, top))
    return {
        "top": top,
        "hits": found,
        "precision": found / top,
        "roc_auc": roc_auc(scorer.scores(source, target), labels),
        "adamic_adar_hits": counted,
        "adamic_adar_precision": counted / top,
        "adamic_adar_roc_auc": roc_auc(common_neighbours(scorer.neighbours, source, target).adamic_adar, labels),
    }
