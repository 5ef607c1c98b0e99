"""Every backward pass of the engine, set up for the checker. `minigat gradcheck` and the tests both run these."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from minigat import equations as eq
from minigat.arrays import Floats
from minigat.checks.gradients import GradientReport, check_gradients
from minigat.checks.networks import check_network, random_graph
from minigat.graph import Graph
from minigat.graph.pairs import Neighbours
from minigat.models import MODELS, Model
from minigat.models import layers as kinds

F, K, WIDTH, EDGE_DIM = 4, 2, 3, 5  # all different, so that swapped axes cannot pass

Case = tuple[Callable[..., Any], Callable[..., Any], dict[str, Floats]]


def equation_cases(graph: Graph, seed: int) -> dict[str, Case]:
    """For each equation: forward(**inputs), backward(d_out, **inputs) and the inputs. The graph has edge features."""
    rng = np.random.default_rng(seed)
    N, E, edge_features = graph.num_nodes, graph.num_edges, graph.edge_inputs(EDGE_DIM, np.float64)

    def draw(**shapes: tuple[int, ...]) -> dict[str, Floats]:
        return {name: rng.standard_normal(shape) for name, shape in shapes.items()}

    nodes, receivers, half = (N, K, WIDTH), (graph.num_receivers, K, WIDTH), (K, WIDTH)
    words = sparse.csr_matrix(rng.standard_normal((N, F)) * (rng.random((N, F)) < 0.6))
    mask = eq.draw_mask(np.empty(nodes), 0.4, rng)
    chosen, offsets = rng.permutation(N)[: N // 2 + 1], [0, N // 3, N]

    norm, averages = draw(h=(N + 2, F), gamma=(F,), beta=(F,)), (rng.standard_normal(F), 0.5 + rng.random(F))
    gaps = np.where(rng.random((N, WIDTH)) < 0.3, np.nan, rng.integers(2, size=(N, WIDTH)))

    # Few nodes and many pairs, so that a node is in several, at both ends.
    (source, target), counts = rng.integers(N, size=(2, 3 * N)), rng.random((3 * N, WIDTH))

    def loss(name: str, labels: Any) -> Case:
        forward, backward = getattr(eq, f"{name}_forward"), getattr(eq, f"{name}_backward")
        return lambda x: forward(x, labels, chosen), lambda d, x: d * backward(x, labels, chosen), draw(x=(N, WIDTH))

    def readout(mean: bool) -> Case:
        return (
            lambda h: eq.readout_forward(h, offsets, mean),
            lambda d, h: eq.readout_backward(d, offsets, mean),
            draw(h=(N, WIDTH)),
        )

    return {
        "project": (eq.project_forward, lambda d, h, W: eq.project_backward(h, W, d), draw(h=(N, F), W=(F, *half))),
        "project (sparse)": (
            lambda W: eq.project_forward(words, W),
            lambda d, W: eq.project_backward(words, W, d)[1],
            draw(W=(F, *half)),
        ),
        "score": (
            lambda **x: eq.score_forward(graph, **x),
            lambda d, **x: eq.score_backward(graph, d_e=d, **x)[:3],
            draw(Wh=nodes, a_self=half, a_neighbour=half),
        ),
        "score (edge term)": (
            lambda **x: eq.score_forward(graph, **x),
            lambda d, **x: eq.score_backward(graph, d_e=d, **x),
            draw(Wh=nodes, a_self=half, a_neighbour=half, s_edge=(E, K)),
        ),
        "softmax": (
            lambda e: eq.softmax_forward(graph, e),
            lambda d, e: eq.softmax_backward(graph, eq.softmax_forward(graph, e), d),
            draw(e=(E, K)),
        ),
        "aggregate": (
            lambda **x: eq.aggregate_forward(graph, **x),
            lambda d, **x: eq.aggregate_backward(graph, d_out=d, **x),
            draw(alpha=(E, K), Wh=nodes),
        ),
        "concat": (eq.concat_forward, lambda d, h: eq.concat_backward(d, K), draw(h=nodes)),
        "average": (eq.average_forward, lambda d, h: eq.average_backward(d, K), draw(h=nodes)),
        "bias": (eq.bias_forward, lambda d, **x: (d, eq.bias_backward(d)), draw(h=nodes, bias=half)),
        "leaky_relu": (eq.leaky_relu_forward, lambda d, z: eq.leaky_relu_backward(z, d), draw(z=nodes)),
        "elu": (eq.elu_forward, lambda d, x: eq.elu_backward(eq.elu_forward(x), d), draw(x=nodes)),
        "relu": (eq.relu_forward, lambda d, x: eq.relu_backward(eq.relu_forward(x), d), draw(x=nodes)),
        "dropout": (lambda x: eq.dropout_forward(x, mask), lambda d, x: eq.dropout_backward(d, mask), draw(x=nodes)),
        "cross_entropy": loss("cross_entropy", rng.integers(WIDTH, size=N)),
        "binary_cross_entropy": loss("binary_cross_entropy", rng.integers(2, size=(N, WIDTH))),
        "binary_cross_entropy (gaps)": loss("binary_cross_entropy", gaps),
        "squared_error": loss("squared_error", rng.standard_normal((N, WIDTH))),
        "edge_score": (
            lambda **x: eq.edge_score_forward(edge_features, **x),
            lambda d, **x: eq.edge_score_backward(edge_features, d_s_edge=d, **x),
            draw(W_edge=(EDGE_DIM, *half), a_edge=half),
        ),
        "gatv2_score": (
            lambda **x: eq.gatv2_score_forward(graph, **x),
            lambda d, **x: eq.gatv2_score_backward(graph, d_e=d, **x)[:3],
            draw(Wh_self=receivers, Wh_neighbour=nodes, a=half),
        ),
        "gatv2_score (edge term)": (
            lambda **x: eq.gatv2_score_forward(graph, **x),
            lambda d, **x: eq.gatv2_score_backward(graph, d_e=d, **x),
            draw(Wh_self=receivers, Wh_neighbour=nodes, a=half, W_edge=(EDGE_DIM, *half)),
        ),
        "dot_score": (
            lambda **x: eq.dot_score_forward(graph, **x),
            lambda d, **x: eq.dot_score_backward(graph, d_e=d, **x),
            draw(queries=receivers, keys=nodes),
        ),
        "maximum": (
            lambda h: eq.maximum_forward(graph, h),
            lambda d, h: eq.maximum_backward(graph, h, eq.maximum_forward(graph, h), d),
            draw(h=(N, WIDTH)),
        ),
        "own_term": (
            eq.own_term_forward,
            lambda d, heard, h, epsilon: (d, *eq.own_term_backward(h, epsilon, d)),
            draw(heard=(N, WIDTH), h=(N, WIDTH), epsilon=(1,)),
        ),
        "layer_norm": (eq.layer_norm_forward, lambda d, h, gamma, beta: eq.layer_norm_backward(h, gamma, d), norm),
        "batch_norm": (
            lambda h, **x: eq.batch_norm_forward(h, *eq.batch_statistics(h), **x),
            lambda d, h, gamma, beta: eq.batch_norm_backward(h, *eq.batch_statistics(h), gamma, d),
            norm,
        ),
        "batch_norm (prediction)": (
            lambda h, **x: eq.batch_norm_forward(h, *averages, **x),
            lambda d, h, gamma, beta: eq.batch_norm_backward(h, *averages, gamma, d, False),
            norm,
        ),
        "affinity": (
            lambda z, M: eq.affinity_forward(z, M, source, target),
            lambda d, z, M: eq.affinity_backward(z, M, source, target, d),
            draw(z=(N, F), M=(F, F)),
        ),
        "pair_score": (
            lambda **x: eq.pair_score_forward(counts=counts, **x),
            lambda d, c, **x: eq.pair_score_backward(counts=counts, d_s=d, **x),
            draw(a=(3 * N,), W=(1 + WIDTH, K), b=(K,), w=(K,), c=(1,)),
        ),
        "readout (sum)": readout(mean=False),
        "readout (mean)": readout(mean=True),
    }


def small_model(kind: Any, seed: int, edge_dim: int = 0, **settings: Any) -> Model:
    """Two layers with both kinds of head, a skip and all three dropouts. No parameter is left at 0."""
    rng = np.random.default_rng(seed)
    plan: dict[str, Any] = {"hidden": WIDTH, "heads": K, "output_heads": K, "skip": (True, False), "dropout": 0.2}
    model = Model(F, WIDTH, model=kind, edge_dim=edge_dim, seed=rng, dtype="float64", **(plan | settings))
    for value in model.params.values():
        value += 0.3 * rng.standard_normal(value.shape)
    return model


def mixed_model(seed: int) -> Model:
    """The layers that no named architecture has."""
    rng, width = np.random.default_rng(seed), K * WIDTH
    block = kinds.Residual(kinds.LayerNorm(width), kinds.GATLayer(width, WIDTH, K, seed=rng), kinds.Dropout(0.2))
    first, last = kinds.DenseLayer(F, width, seed=rng), kinds.DenseLayer(width, WIDTH, seed=rng)
    return Model.from_layers([first, block, kinds.Activation("elu"), kinds.BatchNorm(width), last])


def check_link_model(graph: Graph, h: Floats, directed: bool, seed: int) -> GradientReport:
    rng, last = np.random.default_rng(seed), kinds.PairScore(WIDTH, directed, seed=seed, dtype="float64")
    for value in last.params.values():
        value += 0.3 * rng.standard_normal(value.shape)
    pairs = last.describe(Neighbours(graph), *rng.integers(graph.num_nodes, size=(2, 10)))
    return check_network(Model.from_layers([*small_model("gat", seed).layers, last]), graph, h, seed=seed, pairs=pairs)


def check_engine(seed: int = 0) -> Iterator[tuple[str, GradientReport]]:
    """Each equation alone, then each whole network."""
    plain, with_features = random_graph(seed=seed), random_graph(seed=seed, edge_dim=EDGE_DIM)
    for name, case in equation_cases(with_features, seed).items():
        yield name, check_gradients(*case, seed=seed)
    h = np.random.default_rng(seed).standard_normal((plain.num_nodes, F))
    for kind in MODELS:
        yield f"{kind} network", check_network(small_model(kind, seed), plain, h, seed=seed)
    for kind in "gat", "gatv2":
        model = small_model(kind, seed, EDGE_DIM)
        yield f"{kind} network (edge features)", check_network(model, with_features, h, seed=seed)
    yield "norms and a residual", check_network(mixed_model(seed), plain, h, seed=seed)
    yield "gat network (readout)", check_network(small_model("gat", seed, readout="mean"), plain, h, seed=seed)
    yield "gat network (links)", check_link_model(plain, h, False, seed)
    yield "gat network (directed links)", check_link_model(plain, h, True, seed)
