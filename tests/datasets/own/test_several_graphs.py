"""Several graphs in one set of tables, told apart by a column."""

import numpy as np
import pandas as pd
import pytest

import minigat as mg


def many_graphs(count=20, column="graph_id", local=True):
    graph, node = np.divmod(np.arange(4 * count), 4)
    ids = node if local else 100 + np.arange(4 * count)
    nodes = pd.DataFrame({column: graph, "node_id": ids, "x": np.arange(4 * count) / 7})
    edges = pd.DataFrame({column: graph, "src_id": ids, "dst_id": ids + 1})[node < 3]
    return nodes, edges, pd.DataFrame({column: range(count), "label": np.arange(count) % 2})


@pytest.mark.parametrize(("column", "local"), [("graph_id", True), ("graph_id", False), ("scene", True)])
@pytest.mark.parametrize("place", ["graphs", "graph_labels", "nodes"])
def test_one_label_a_graph(toy, column, local, place):
    nodes, edges, graphs = many_graphs(column=column, local=local)
    toy.save(edges=edges if local else edges.drop(columns=column), nodes=nodes[::-1])
    toy.save(**{place: nodes.merge(graphs) if place == "nodes" else graphs[::-1]})
    if column == "scene":  # a name that does not say "graph"
        with pytest.raises(mg.MinigatError, match="holds several graphs, use --graph"):
            mg.load(toy.folder)
    data = mg.load(toy.folder, graph=column if column == "scene" else None)
    assert (data.level, data.labels.tolist(), data.feature_names) == ("graph", [0, 1] * 10, ["x"])
    assert data.offsets.tolist() == list(range(0, 81, 4)) and data.graph.num_edges == 80 + 2 * 60
    assert np.all(np.diff(data.features[:, 0]) > 0) and list(map(len, (data.train, data.val, data.test))) == [12, 4, 4]
    other = data.with_split(range(10), range(10, 15), range(15, 20))
    assert other.features[:40].mean() == pytest.approx(0, abs=1e-6)


def test_graphs_without_features_train_and_predict_on_their_degrees(toy):
    nodes, edges, graphs = many_graphs(40)
    edges.loc[edges.graph_id % 2 == 1, "src_id"] = 0  # stars, where the others are paths
    data = mg.load(toy.save(edges=edges, graphs=graphs))
    model = (result := mg.train(data, epochs=60)).model
    assert result.test_score == 1 and "degree" in repr(data)
    assert list(mg.predict(model, mg.load(edges=edges[:9])).ids) == ["0", "1", "2"]


def test_one_label_a_node_is_split_by_graph(toy):
    nodes, edges, _ = many_graphs()
    data = mg.load(toy.save(nodes=nodes.assign(label=nodes.node_id % 2), edges=edges))
    assert data.level == "node" and [len(set(part // 4)) for part in (data.train, data.val, data.test)] == [12, 4, 4]


def test_an_edge_between_two_graphs(toy):
    toy.save(nodes=toy.nodes.assign(graph_id=np.arange(30) // 10), edges=toy.edges)
    with pytest.raises(mg.MinigatError, match="an edge joins.*--graph none"):
        mg.load(toy.folder)
    toy.check(mg.load(toy.folder, graph="none"))


def test_a_column_called_graph_that_edges_cross_is_a_feature(toy):
    assert "graph" in mg.load(nodes=toy.nodes.assign(graph=np.arange(30) % 2), edges=toy.edges).feature_names


@pytest.mark.parametrize("title", ["atom_index", None])
def test_graphs_whose_nodes_have_unusual_ids_or_none(title):
    nodes, edges, graphs = many_graphs()
    nodes = nodes.rename(columns={"node_id": title}) if title else nodes.drop(columns="node_id")
    data = mg.load(nodes=nodes.merge(graphs), edges=edges)
    assert data.ids[5] == "1:1" and data.feature_names == ["x"] and data.graph.num_edges == 80 + 2 * 60
