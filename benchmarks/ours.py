"""Time minigat on some workloads, and write each out for the peers with the answers that they must match.

    python -m benchmarks.ours FOLDER WORKLOAD...

A workload is JSON, such as {"data": "cora", "measure": "epoch", "settings": {"model": "gcn"}}.
"""

import json
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import minigat as mg
from benchmarks.timing import median_seconds, peak_bytes
from minigat.datasets import power_law
from minigat.graph import SparseFeatures
from minigat.training import Trainer
from minigat.training.batches import Batch


@cache
def load(name: str) -> mg.Dataset:
    if name == "large":
        return power_law()
    if name == "medium":
        return power_law(nodes=10_000, edges=120_000, features=64)
    if name == "sampled":
        data = power_law(nodes=100_000, edges=1_500_000)
        return replace(data, train=data.train[np.random.default_rng(0).permutation(len(data.train))[:50_000]])
    if name == "star":
        leaves = np.arange(1, 100_001)
        graph = mg.Graph.from_edges(leaves, 0 * leaves, symmetrise=True)
        h = np.random.default_rng(0).standard_normal((graph.num_nodes, 64), np.float32)
        return mg.Dataset(graph, h, np.zeros(graph.num_nodes))
    return mg.load(name)


def trainer_for(workload: dict[str, Any]) -> Trainer:
    data = load(workload["data"])
    if workload["measure"] == "links":
        return Trainer(data := mg.datasets.for_links(data), mg.recipe_for(data))
    usual = {"recipe": "cora"} if data.name == "power-law" else {}
    return Trainer(data, mg.recipe_for(data, **usual | workload.get("settings", {})))


def time_links(workload: dict[str, Any]) -> tuple[dict[str, float], dict[str, Any]]:
    trainer = trainer_for(workload)
    with mg.jit.one_blas_thread:
        took = median_seconds(lambda: (trainer.epoch(), trainer.validate()))
    return {"seconds": took}, {"about": np.array(json.dumps(workload))}


def time_training(workload: dict[str, Any]) -> tuple[dict[str, float], dict[str, Any]]:
    trainer = trainer_for(workload)
    data, recipe = trainer.data, trainer.recipe
    batch = next(trainer.batches.shuffled(trainer.rng)) if recipe.batch_size else trainer.batches.whole
    if workload.get("dense"):
        batch = batch._replace(features=data.features.toarray())

    def work() -> None:
        if workload["measure"] == "pass":
            trainer.epoch()
        else:
            trainer.step(batch)
        if workload["measure"] == "epoch":
            trainer.validate()

    first = {name: value.copy() for name, value in trainer.model.arrays.items()}
    with mg.jit.one_blas_thread:  # as in `train`
        took = median_seconds(work)
    measured = {"seconds": took, "bytes": peak_bytes()}
    for name, value in trainer.model.arrays.items():
        value[...] = first[name]

    graph, features, labels, train = data.graph, data.features, data.labels, data.train
    if recipe.batch_size and workload["measure"] == "step":
        graph, features, labels, train = (
            batch.graphs[0],
            batch.features,
            labels[batch.items],
            np.arange(len(batch.items)),
        )
    about = {"kind": recipe.name, "lr": recipe.lr, "weight_decay": recipe.weight_decay}
    if data.level == "graph":  # PyG's twin loads the molecules itself
        return measured, {"about": np.array(json.dumps(workload))}
    arrays = describe(trainer.model, trainer.model.layers, graph, features, about | workload)
    for part in ("train", "val") if workload.get("fields") else ():
        field = describe_field(trainer.model, trainer.batches.exact(getattr(data, part)), labels)
        arrays |= {f"{part} {name}": value for name, value in field.items()}
    return measured, arrays | {"labels": labels, "train": train, "val": data.val}


def time_layer(workload: dict[str, Any]) -> tuple[dict[str, float], dict[str, Any]]:
    data = load(workload["data"])
    layer = mg.GATLayer(data.num_features, workload["width"], workload["heads"])
    d_out = np.ones((data.num_nodes, layer.out_columns), np.float32)
    took = median_seconds(lambda: layer.backward(layer.forward(data.graph, data.features)[1], d_out), budget=0.5)
    return {"seconds": took}, describe(layer, [layer], data.graph, data.features, {"kind": "gat"} | workload)


def describe(network: Any, layers: list[Any], graph: mg.Graph, features: Any, about: dict[str, Any]) -> dict[str, Any]:
    """The graph, features and weights; the outputs with dropout off; and the gradients of ½ ‖outputs‖²."""
    out, tape = network.forward(graph, features)
    grads = network.backward(tape, out, need_d_h=False)[1]
    prefix = "" if isinstance(network, mg.Model) else "0."
    arrays = {"edge_index": graph.edge_index, "out": out}
    for name, value in network.params.items():
        arrays |= {f"param {prefix}{name}": value, f"grad {prefix}{name}": grads[name]}
    about["layers"] = describe_layers(layers)
    return arrays | describe_features(mg.as_features(features)) | {"about": np.array(json.dumps(about))}


def describe_layers(layers: list[Any]) -> list[dict[str, Any]]:
    keys = "concat", "activation", "skip", "dropout", "attention_dropout", "value_dropout"
    return [{key: getattr(layer, key, None) for key in keys} | {"type": type(layer).__name__} for layer in layers]


def describe_features(features: Any) -> dict[str, Any]:
    if not isinstance(features, SparseFeatures):
        return {"features": features}
    rows = features.tocsr()
    return {"values": rows.data, "columns": rows.indices, "offsets": rows.indptr, "shape": np.array(rows.shape)}


def describe_field(model: mg.Model, batch: Batch, labels: Any) -> dict[str, Any]:
    """A receptive field, for a peer that uses one too."""
    out, tape = model.forward(batch.graphs, batch.features)
    arrays = {f"grad {name}": grad for name, grad in model.backward(tape, out, need_d_h=False)[1].items()}
    arrays |= {f"edges {number}": graph.edge_index for number, graph in enumerate(batch.graphs)}
    return arrays | describe_features(batch.features) | {"labels": labels[batch.items]}


if __name__ == "__main__":
    for number, text in enumerate(sys.argv[2:]):
        workload = json.loads(text)
        measured, arrays = {"layer": time_layer, "links": time_links}.get(workload["measure"], time_training)(workload)
        np.savez(Path(sys.argv[1], f"{number}.npz"), **arrays)
        print(json.dumps(measured))
