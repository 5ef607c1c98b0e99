"""Cells that hold a whole vector, or a list of the features that a node has."""

import json

import numpy as np
import pandas as pd
import pytest

import minigat as mg


def dense(data):
    return mg.as_features(data.features).toarray() if hasattr(data.features, "nnz") else data.features


@pytest.mark.parametrize(
    "spell",
    [
        str,
        json.dumps,
        lambda x: str(np.array(x)),
        lambda x: str(tuple(x)),
        *(lambda x, m=m: m.join(map(str, x)) for m in ",; |"),
    ],
)
def test_a_vector_in_a_cell(toy, spell):
    nodes = toy.nodes[["id", "label"]].assign(feature=list(map(spell, toy.x.tolist())))
    data = mg.load(toy.save(nodes=nodes, edges=toy.edges))
    toy.check(data)
    toy.check(mg.load(toy.folder, preprocessing=json.loads(json.dumps(data.preprocessing))))


@pytest.mark.parametrize("mark", [",", " ", ""])
def test_flags_in_a_cell(toy, mark):
    flags = np.eye(60, dtype=int)[np.arange(30) * 2]
    nodes = toy.nodes[["id", "label"]].assign(words=[mark.join(map(str, row)) for row in flags])
    np.testing.assert_array_equal(dense(mg.load(toy.save(nodes=nodes, edges=toy.edges))), flags)


@pytest.mark.parametrize("first", [0, 100])  # from 100, the lists look like numbers with thousands commas
def test_lists_of_indices_in_a_cell(toy, first):
    lists = [[first + n + 9 * k for k in range(2 + n % 4)] for n in range(30)]
    nodes = toy.nodes[["id", "label"]].assign(feature=[",".join(map(str, row)) for row in lists])
    assert [np.flatnonzero(row).tolist() for row in dense(mg.load(toy.save(nodes=nodes, edges=toy.edges)))] == lists


def test_lists_that_could_be_indices_or_amounts(toy):
    toy.save(nodes=toy.nodes[["id", "label"]].assign(f=[f"{n} 40 {50 + n}" for n in range(30)]), edges=toy.edges)
    with pytest.raises(mg.MinigatError, match="--categorical.*--features"):
        mg.load(toy.folder)
    assert (mg.load(toy.folder, categorical="f").num_features, mg.load(toy.folder, features="f").num_features) == (
        80,
        3,
    )


@pytest.mark.parametrize(
    "line", ["{:.18e} {:.18e}", "{:.1f},{:.1f}", "{} pp {}", "{}\tinteracts with\t{}", "{} {} {{'weight': 2}}"]
)
def test_edge_lists_of_other_programs(toy, line):
    (toy.save(nodes=toy.nodes) / "edges.txt").write_text("\n".join(line.format(*pair) for pair in toy.pairs))
    toy.check(mg.load(toy.folder))


def test_the_layout_of_the_texas_data(toy):
    toy.edges.to_csv(toy.folder / "out1_graph_edges.txt", sep="\t", header=["node_id", "node_id"], index=False)
    nodes = pd.DataFrame({"node_id": range(30), "feature": [",".join(map(str, x)) for x in toy.x], "label": toy.y})
    nodes.to_csv(toy.folder / "out1_node_feature_label.txt", sep="\t", index=False)
    toy.check(mg.load(toy.folder, preprocessing=mg.load(toy.folder).preprocessing))


def test_arrays_that_pandas_wrote_over_several_lines_of_a_cell(toy):
    nodes = toy.nodes[["id", "label"]].assign(feature=list(np.tile(toy.x, 12)))
    assert mg.load(toy.save(nodes=nodes, edges=toy.edges)).num_features == 36


def test_amounts_in_brackets_are_not_lists(toy):
    with pytest.raises(mg.MinigatError, match="not a number"):
        mg.load(toy.save(nodes=toy.nodes.assign(x0=["(1,200.50)", "3.5", "4.5"] * 10), edges=toy.edges))
