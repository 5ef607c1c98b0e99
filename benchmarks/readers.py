"""Loading a small and a large graph from each format, beside the library call that only reads the same files.

python -m benchmarks.readers
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io

import minigat as mg
from benchmarks.timing import seconds
from minigat.datasets import power_law

SMALL, LARGE, LARGE_FOR_SLOW_FORMATS = 20_000, 2_000_000, 200_000  # edges

Format = tuple[str, Any, Callable[[], object] | None]  # its name, what `load` is given, and the library's call


def _tables(data: mg.Dataset) -> dict[str, pd.DataFrame]:
    nodes = pd.DataFrame({"id": range(data.num_nodes), "label": data.labels})
    nodes = nodes.join(pd.DataFrame(data.features).add_prefix("x"))
    return {"nodes": nodes, "edges": pd.DataFrame(data.graph.edge_index.T, columns=["source", "target"])}


def _folder(path: Path, tables: dict[str, pd.DataFrame], kind: str, **how: Any) -> tuple[Path, Callable[[], object]]:
    path.mkdir()
    for name, table in tables.items():
        getattr(table, f"to_{kind}")(path / f"{name}.{kind}", index=False, **how)
    return path, lambda: [getattr(pd, f"read_{kind}")(file, **how) for file in path.iterdir()]


def quick_formats(data: mg.Dataset, folder: Path) -> Iterator[Format]:
    tables, (nodes, edges) = _tables(data), _tables(data).values()
    yield "CSV", *_folder(folder / "csv", tables, "csv")
    yield "CSV, features first", *_folder(folder / "first", tables | {"nodes": nodes.iloc[:, ::-1]}, "csv")
    chinese = {"nodes": nodes.assign(id=nodes.id.map("论文{}".format)), "edges": edges.map("论文{}".format)}
    yield "CSV, Chinese ids in GBK", *_folder(folder / "gbk", chinese, "csv", encoding="gbk")
    kinds = {"nodes": nodes.rename(columns={"id": "user"}), "edges": edges.set_axis(["user", "item"], axis=1)}
    yield "CSV, two kinds of node", *_folder(folder / "kinds", kinds, "csv")
    many = {
        "nodes": nodes.assign(graph_id=nodes.id // 20, id=nodes.id % 20, label=nodes.id // 20 % 2),
        "edges": (edges % 20).assign(graph_id=edges.target // 20),
    }
    yield "CSV, graphs of 20 nodes", *_folder(folder / "many", many, "csv")
    vectors = nodes[["id", "label"]].assign(x=list(map(str, np.asarray(data.features, float).round(4).tolist())))
    yield "CSV, vectors in cells", *_folder(folder / "vectors", tables | {"nodes": vectors}, "csv")
    yield "Parquet", *_folder(folder / "parquet", tables, "parquet")

    arrays = {"x": data.features, "y": data.labels, "edge_index": data.graph.edge_index}
    np.savez(folder / "graph.npz", **arrays)
    yield "NumPy", folder / "graph.npz", lambda: dict(np.load(folder / "graph.npz"))
    scipy.io.savemat(folder / "graph.mat", {"A": data.graph.adjacency(), "X": data.features, "y": data.labels})
    yield "MATLAB", folder / "graph.mat", partial(scipy.io.loadmat, folder / "graph.mat")
    scipy.io.mmwrite(folder / "graph.mtx", data.graph.adjacency())
    yield "Matrix Market", folder / "graph.mtx", partial(scipy.io.mmread, folder / "graph.mtx")
    yield "a PyG `Data`", SimpleNamespace(**arrays), None


def slow_formats(data: mg.Dataset, folder: Path) -> Iterator[Format]:
    with pd.ExcelWriter(workbook := folder / "graph.xlsx") as writer:
        for name, table in _tables(data).items():
            table.to_excel(writer, sheet_name=name, index=False)
    yield "Excel", workbook, partial(pd.read_excel, workbook, None)
    network = nx.Graph(data.graph.edge_index.T.tolist())
    nx.set_node_attributes(network, {n: f"class {label}" for n, label in enumerate(data.labels)}, "topic")
    for name, ending in ("GraphML", "graphml"), ("GEXF", "gexf"), ("GML", "gml"), ("Pajek", "net"):
        getattr(nx, f"write_{name.lower()}")(network, path := folder / f"graph.{ending}")
        yield name, path, partial(getattr(nx, f"read_{name.lower()}"), path)


def main() -> None:
    print(f"{'':26}{'edges':>10}{'library, ms':>13}{'minigat, ms':>13}")
    for formats, large in (quick_formats, LARGE), (slow_formats, LARGE_FOR_SLOW_FORMATS):
        for edges in SMALL, large:
            with tempfile.TemporaryDirectory() as folder:
                for name, given, read in formats(power_law(edges // 10, edges, features=16, classes=7), Path(folder)):
                    turns = range(2 if edges == SMALL else 1)  # the first imports the libraries
                    ours = min(seconds(partial(mg.load, given)) for _ in turns)
                    theirs = f"{1000 * min(seconds(read) for _ in turns):,.1f}" if read else ""
                    print(f"{name:26}{edges:10,}{theirs:>13}{1000 * ours:13,.1f}", flush=True)


if __name__ == "__main__":
    main()
