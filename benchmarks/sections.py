"""The comparisons. Each returns the rows of one table, its header first."""

import statistics
import tempfile
from collections.abc import Callable
from typing import Any

from benchmarks.processes import TUNED, Measured, compare, python

Table = list[list[str]]
Found = dict[str, Measured]

CITATIONS = ("cora", "citeseer", "pubmed")
WHOLE = {"receptive_fields": False}
SHAPES = [(1, 1), (1, 16), (1, 300), (2, 33), (3, 7), (4, 64), (5, 100), (7, 3), (12, 20), (16, 1), (16, 129)]
STAR_SHAPES = [(1, 5), (3, 50), (8, 8)]
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "LIBXSMM_TARGET": "hsw",
}


def work(data: str, measure: str, **settings: Any) -> dict[str, Any]:
    return {"data": data, "measure": measure, "settings": settings}


def ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f}"


def times(found: Found, *names: str) -> list[str]:
    return [ms(found[name]["seconds"]) for name in ("minigat", *names)]


def ratio(found: Found, *peers: str) -> float:
    return float(min(found[peer]["seconds"] for peer in peers) / found["minigat"]["seconds"])


def lead(found: Found, *peers: str) -> str:
    """Two digits, since a ratio moves from run to run."""
    value = ratio(found, *peers)
    return f"{value:.1f}×" if value < 9.95 else f"{float(f'{value:.2g}'):.0f}×"


def epochs() -> Table:
    peers = {"jax": "JAX", "pyg": "tuned PyG", "dgl": "tuned DGL", "stock": "stock PyG", "compiled": "torch.compile"}
    rows = [["ms an epoch", "minigat", *peers.values(), "lead on JAX", "on tuned", "on stock"]]
    results = compare([work(name, "epoch") | {"fields": True} for name in CITATIONS], tuple(peers), rounds=3)
    for name, found in zip(CITATIONS, results, strict=True):
        rows.append([name, *times(found, *peers), lead(found, "jax"), lead(found, *TUNED), lead(found, "stock")])
    return rows


def others(minesweeper: str) -> Table:
    sampled = work("sampled", "pass", batch_size=1024, fanout=10)
    cases = {
        "MUTAG, 32 graphs a batch": (work("mutag", "pass"), "pyg loader", "PyG with its DataLoader"),
        "power-law, sampled": (sampled, "dgl loader", "tuned DGL with its NeighborSampler"),
        "minesweeper, the deep GAT": (work(minesweeper, "epoch", recipe="deep"), "dgl", "tuned DGL"),
    }
    rows = [["ms an epoch", "the peer is", "minigat", "peer", "lead"]]
    for name, (workload, peer, about) in cases.items():
        (found,) = compare([workload], (peer,), rounds=2)
        rows.append([name, about, *times(found, peer), lead(found, peer)])
    return rows


def links() -> Table:
    rows, peers = [["ms an epoch", "minigat", "tuned PyG", "tuned DGL", "lead"]], ("pyg links", "dgl links")
    for data, name in ("cora", "Cora"), ("large", "power-law"):
        (found,) = compare([work(data, "links")], peers, rounds=2 if data == "cora" else 1)
        rows.append([name, *times(found, *peers), lead(found, *peers)])
    return rows


def steps() -> Table:
    rows = [
        [
            "ms a step",
            "dense, whole graph",
            "sparse, whole graph",
            "receptive field",
            "best tuned peer",
            "lead, whole graph",
        ]
    ]
    wholes = [work(name, "step", **WHOLE) for name in CITATIONS]
    dense = compare([workload | {"dense": True} for workload in wholes], ())
    fields = compare([work(name, "step") for name in CITATIONS], ())
    for name, slow, fast, found in zip(CITATIONS, dense, fields, compare(wholes, TUNED, rounds=3), strict=True):
        best = ms(min(found[peer]["seconds"] for peer in TUNED))
        rows.append([name, *times(slow), *times(found), *times(fast), best, lead(found, *TUNED)])
    return rows


def large(ppi: str) -> Table:
    rows = [["ms a step", "minigat", "tuned DGL", "lead", "minigat, GB", "DGL, GB", "share"]]
    workloads = {
        "power-law, GAT": work("large", "step"),
        "power-law, GAT, no dropout": work("large", "step", dropout=0),
        "power-law, GATv2": work("large", "step", model="gatv2"),
        "power-law, GATv2, no dropout": work("large", "step", model="gatv2", dropout=0),
        "PPI, two graphs": work(ppi, "step"),
    }
    for name, workload in workloads.items():
        compare([workload], ())  # compiles, which takes memory of its own
        (found,) = compare([workload], ("dgl",))
        ours, theirs = found["minigat"]["bytes"], found["dgl"]["bytes"]
        memory = [f"{ours / 1e9:.2f}", f"{theirs / 1e9:.2f}", f"{ours / theirs:.2f}"]
        rows.append([name, *times(found, "dgl"), lead(found, "dgl"), *memory])
    return rows


def models() -> Table:
    rows = [["ms", "minigat", "tuned PyG", "tuned DGL", "lead"]]
    kinds = "gatv2", "transformer", "gcn", "const", "sage", "gin", "mlp"
    for data, measure, label in ("cora", "epoch", "Cora epoch"), ("large", "step", "power-law step"):
        workloads = [work(data, measure, model=kind) for kind in kinds]
        for kind, found in zip(kinds, compare(workloads, TUNED, rounds=2 if data == "cora" else 1), strict=True):
            rows.append([f"{kind}, {label}", *times(found, *TUNED), lead(found, *TUNED)])
    return rows


def shapes() -> Table:
    cases = [("medium", *shape) for shape in SHAPES] + [("star", *shape) for shape in STAR_SHAPES]
    workloads = [{"data": data, "measure": "layer", "heads": heads, "width": width} for data, heads, width in cases]
    results = compare(workloads, ("dgl",), rounds=3)
    rows = [["ms, forward and backward", "minigat", "tuned DGL", "lead"]]
    for (data, heads, width), found in zip(cases, results, strict=True):
        rows.append([f"{heads} × {width}{', star' * (data == 'star')}", *times(found, "dgl"), lead(found, "dgl")])
    leads = [ratio(found, "dgl") for found in results]
    return [*rows, ["worst, median", "", "", f"{min(leads):.1f}×, {statistics.median(leads):.1f}×"]]


def avx2() -> Table:
    rows = [["ms, AVX2 alone", "minigat", "tuned DGL", "lead"]]
    workloads = {f"{name} epoch": work(name, "epoch") for name in CITATIONS} | {"power-law step": work("large", "step")}
    for name, found in zip(workloads, compare(list(workloads.values()), ("dgl",), **AVX2), strict=True):
        rows.append([name, *times(found, "dgl"), lead(found, "dgl")])
    return rows


def threads() -> Table:
    workloads = {"cora epoch": work("cora", "epoch"), "power-law step": work("large", "step")}
    turns = [[compare(list(workloads.values()), (), threads=count) for count in (1, 2)] for _ in range(3)]
    one, two = (
        [min(runs, key=lambda found: found["minigat"]["seconds"]) for runs in zip(*side, strict=True)]
        for side in zip(*turns, strict=True)
    )
    rows = [["ms", "one thread", "two", "gain"]]
    for name, alone, both in zip(workloads, one, two, strict=True):
        rows.append(
            [name, *times(alone), *times(both), f"{alone['minigat']['seconds'] / both['minigat']['seconds']:.2f}×"]
        )
    return rows


def processes() -> Table:
    with tempfile.TemporaryDirectory() as empty:
        cold, warm = (python("minigat", "train", "cora", "--json", NUMBA_CACHE_DIR=empty)[1] for _ in range(2))
    compiling = compare([work("cora", "epoch")], ("compiled",))[0]["compiled"]["first"]
    (summary,), _ = python("minigat", "train", "citeseer", "--json")
    ours = statistics.median(python("minigat", "train", "citeseer", "--json")[1] for _ in range(3))
    count = summary["epochs"][0]
    stock = compare([work("citeseer", "epoch") | {"epochs": count}], ("stock",))[0]["stock"]["process"]
    return [
        ["seconds", "minigat", "PyG", "lead"],
        [f"`minigat train citeseer`, {count} epochs; stock PyG", f"{ours:.2f}", f"{stock:.1f}", f"{stock / ours:.0f}×"],
        [
            "compiling for Cora; torch.compile",
            f"{cold - warm:.1f}",
            f"{compiling:.1f}",
            f"{compiling / (cold - warm):.1f}×",
        ],
    ]


def _quickest_of_three(nodes: int) -> Measured:
    # A virtual machine is slow the first time that it touches gigabytes of its memory.
    return min((python("benchmarks.scale", nodes)[0][0] for _ in range(3)), key=lambda run: run["seconds"])


def scale() -> Table:
    rows = [
        [
            "edges",
            "s to build",
            "s an epoch",
            "s in all",
            "peak GB",
            "GB beyond the libraries",
            "GB foreseen for a step",
        ]
    ]
    small, big = (_quickest_of_three(nodes) for nodes in (100_000, 1_000_000))
    units = {"build": 1, "epoch": 1, "seconds": 1, "bytes": 1e9, "added": 1e9, "estimate": 1e9}
    rows += [[f"{run['edges']:,}", *(f"{run[key] / unit:.2f}" for key, unit in units.items())] for run in (small, big)]
    return [*rows, ["ratio", *(f"{big[key] / small[key]:.1f}×" for key in units)]]


def kernels() -> Table:
    (found,), _ = python("benchmarks.kernels")
    rows = [["step", "ms", "MB", f"ms at {found['bandwidth'] / 1e9:.0f} GB/s"]]
    for name, (seconds, moved) in found["steps"].items():
        rows.append([name, ms(seconds), f"{moved / 1e6:.0f}", ms(moved / found["bandwidth"])])
    return rows


def sections(ppi: str, minesweeper: str) -> dict[str, Callable[[], Table]]:
    plain = epochs, steps, links, models, shapes, avx2, threads, processes, scale, kernels
    with_files = {"large": lambda: large(ppi), "others": lambda: others(minesweeper)}
    return with_files | {section.__name__: section for section in plain}
