"""An epoch of link prediction on a tuned peer: five rounds, each on a graph without a fifth of its edges.

    python -m benchmarks.link_peer {pyg,dgl} FILE...

Neither library has this recipe, so the peer is lent minigat's own code for the negatives and the common neighbours.
"""

import json
import sys
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

import minigat as mg
from benchmarks.ours import describe_layers, trainer_for
from benchmarks.timing import check_close, median_seconds
from benchmarks.tuned import LIBRARIES, Tuned
from minigat.equations.pair_score import LIMIT


def scores(z: Tensor, p: dict[str, Tensor], pairs: Any) -> Tensor:
    source, target = (torch.from_numpy(end).long() for end in (pairs.source, pairs.target))
    a = ((z @ ((p["M"] + p["M"].T) / 2)).index_select(0, source) * z.index_select(0, target)).sum(1)
    t = a * (1 + (a / LIMIT) ** 2).rsqrt()
    hidden = torch.addmm(p["b"], torch.column_stack([t, torch.from_numpy(pairs.counts)]), p["W"]).relu_()
    return t + hidden @ p["w"] + p["c"]


def measure(library: str, workload: dict[str, Any]) -> float:
    trainer = trainer_for(workload)
    model, data, recipe = trainer.model, trainer.data, trainer.recipe
    params = {name: torch.nn.Parameter(torch.tensor(value)) for name, value in model.params.items()}
    last = {name: params[f"{len(model.layers) - 1}.{name}"] for name in model.layers[-1].params}
    features = trainer.batches.features
    features = features if sparse.issparse(features) else torch.from_numpy(features)
    about = {"kind": recipe.name, "layers": describe_layers(model.layers[:-1])}
    network = Tuned(library, about, params, torch.from_numpy(data.graph.edge_index), features)
    whole, adam = (
        network.graph,
        torch.optim.Adam(params.values(), recipe.lr, weight_decay=recipe.weight_decay, fused=True),
    )

    def on(graph: mg.Graph) -> Tuned:
        network.graph = LIBRARIES[library](torch.from_numpy(graph.edge_index), graph.num_nodes)
        return network

    batch = next(trainer.batches.epoch(trainer.rng))
    ours = model.forward(batch.graphs, batch.features, pairs=batch.pairs)[0][:, 0]
    check_close("out", scores(on(batch.graphs[0]).eval()(), last, batch.pairs).detach(), ours)

    def epoch() -> None:
        for batch in trainer.batches.epoch(trainer.rng):
            network.train().zero_grad()
            out, labels = scores(on(batch.graphs[0])(), last, batch.pairs), trainer.labels[batch.items, 0]
            functional.binary_cross_entropy_with_logits(out, torch.from_numpy(labels)).backward()
            adam.step()
        network.graph = whole
        pairs = model.layers[-1].describe(trainer.batches.neighbours, *data.pairs[data.val].T)
        with torch.no_grad():
            out = scores(network.eval()(), last, pairs).numpy() + pairs.prior
        trainer.scoring.score(out[:, None], trainer.labels[data.val])

    return median_seconds(epoch)


if __name__ == "__main__":
    for path in sys.argv[2:]:
        print(json.dumps({"seconds": measure(sys.argv[1], json.loads(np.load(path)["about"].item()))}))
