"""Every public call and command, on a small input and a large one. This is for finding gaps; it has no peer.

python -m benchmarks.calls
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import networkx as nx
import numpy as np

import minigat as mg
from benchmarks.timing import seconds
from minigat.datasets import fold_splits, normalise_rows, power_law, stratified_split
from minigat.io.csv_files import write_csv

Calls = dict[str, Callable[[], object]]


def functions(data: mg.Dataset, folder: Path) -> Calls:
    graph, (source, target), rng = data.graph, data.graph.edge_index, np.random.default_rng(0)
    order = rng.permutation(graph.num_edges)
    source, target, weights, matrix = source[order], target[order], rng.random(graph.num_edges), graph.adjacency()
    network = nx.DiGraph(zip(source.tolist(), target.tolist(), strict=True))
    result = mg.train(data, epochs=1)
    model, node, links = result.model, data.ids[0], mg.train(data, task="links", epochs=1).model
    pairs, scores = np.asarray(data.ids)[data.graph.edge_index.T[::10]], rng.random(graph.num_edges)
    return {
        "Graph.from_edges": lambda: mg.Graph.from_edges(source, target, symmetrise=True),
        "  with weights": lambda: mg.Graph.from_edges(source, target, weights=weights, symmetrise=True),
        "Graph.from_adjacency": lambda: mg.Graph.from_adjacency(matrix),
        "Graph.from_networkx": lambda: mg.Graph.from_networkx(network),
        "batch_graphs": lambda: mg.batch_graphs([graph, graph]),
        "receptive_field": lambda: graph.receptive_field(data.val, 2),
        "  sampled": lambda: graph.receptive_field(data.val, 2, 10, rng),
        "Dataset": lambda: mg.Dataset(graph, data.features, data.labels, data.train, data.val, data.test),
        "normalise_rows": lambda: normalise_rows(data.features),
        "splits": lambda: (stratified_split(data.labels), fold_splits(data.labels)),
        "Model.forward": lambda: model.forward(graph, data.features),
        "train, 1 epoch": lambda: mg.train(data, epochs=1),
        "  in mini-batches": lambda: mg.train(data, epochs=1, batch_size=1024, fanout=10),
        "predict": lambda: mg.predict(model, data),
        "  to CSV": lambda: mg.predict(model, data).save(folder / "predictions.csv"),
        "embed": lambda: mg.embed(model, data),
        "save, load_model": lambda: (model.save(folder / "model.npz"), mg.load_model(folder / "model.npz")),
        "to_pyg, from_pyg": lambda: mg.from_pyg(model, mg.to_pyg(model)),
        "explain.attention": lambda: mg.explain.attention(model, data),
        "explain.trace": lambda: str(mg.explain.trace(model, data, node, backward=True)),
        "explain.why": lambda: mg.explain.why(model, data, node),
        "roc_auc, a score an edge": lambda: mg.training.roc_auc(scores, weights < 0.1),
        "train with a checkpoint": lambda: mg.train(
            data, epochs=1, checkpoint=Path(tempfile.mkdtemp(dir=folder), "run")
        ),
        "compare two, 1 epoch": lambda: mg.compare(data, ["gat", "sage"], search={}, runs=2, epochs=1, jobs=1),
        "split_edges": lambda: mg.split_edges(data),
        "train for links, 1 epoch": lambda: mg.train(data, task="links", epochs=1),
        "suggest_links": lambda: mg.suggest_links(links, data, top=100),
        "  for one node": lambda: mg.suggest_links(links, data, top=10, node=node),
        "score_links, a tenth": lambda: mg.score_links(links, data, pairs),
    }


def commands(data: mg.Dataset, folder: Path) -> Calls:
    features = np.asarray(data.features)
    names = [f"x{column}" for column in range(data.num_features)]
    (tables := folder / "graph").mkdir()
    write_csv(tables / "nodes.csv", ["id", "label", *names], [data.ids, data.labels, *features.T])
    write_csv(tables / "edges.csv", ["source", "target"], list(data.graph.edge_index))

    def command(*args: str) -> Callable[[], object]:
        return lambda: subprocess.run(
            [sys.executable, "-m", "minigat", *args], cwd=folder, capture_output=True, check=True
        )

    return {
        "minigat --help": command("--help"),
        "minigat train --epochs 1": command("train", "graph", "--label", "label", "--epochs", "1", "--out", "m.npz"),
        "minigat predict": command("predict", "m.npz", "graph", "--out", "predictions.csv"),
        "minigat explain": command("explain", "m.npz", "graph", "--node", "0"),
        "minigat explain --csv": command("explain", "m.npz", "graph", "--csv", "attention.csv"),
        "minigat explain --why": command("explain", "m.npz", "graph", "--node", "0", "--why"),
        "minigat train --task links": command("train", "graph", "--task", "links", "--epochs", "1", "--out", "l.npz"),
        "minigat predict --top": command("predict", "l.npz", "graph", "--top", "100", "--out", "links.csv"),
        "minigat compare --epochs 1": command(
            "compare", "graph", "--models", "gat,sage", "--epochs", "1", "--runs", "2"
        ),
    }


def main() -> None:
    rows: dict[str, list[float]] = {}
    for nodes in 2_000, 200_000:
        data = power_law(nodes, edges=10 * nodes, features=32, classes=7)
        with tempfile.TemporaryDirectory() as folder:
            for name, call in (functions(data, Path(folder)) | commands(data, Path(folder))).items():
                rows.setdefault(name, []).append(min(seconds(call) for _ in range(2)))  # the first may compile
    print(f"{'ms':28}{'20,000 edges':>14}{'2,000,000':>12}")
    for name, (small, large) in rows.items():
        print(f"{name:28}{1000 * small:14,.1f}{1000 * large:12,.0f}")


if __name__ == "__main__":
    main()
