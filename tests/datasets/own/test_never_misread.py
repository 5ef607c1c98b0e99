"""Files that could pass for another graph are read as they were meant, or refused with a step that works."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import minigat as mg


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", "编号 类别 住宅 商业 工业"),
        ("big5", "編號 類別 住宅 商業 工業"),
        ("cp932", "番号 種類 りんご みかん ぶどう"),
        ("cp949", "번호 종류 사과 포도 바나나"),
        ("cp1251", "номер класс красный синий зелёный"),
        ("cp1252", "numéro catégorie élevé moyen très"),
        ("cp1252", "id label café thé lait"),
        ("cp1252", "id label Montréal Québec Ottawa"),
        ("cp1254", "numara sınıf kırmızı yeşil sarı"),
    ],
)
def test_a_legacy_encoding_is_detected_and_shown(toy, encoding, words):
    id_name, label, *classes = words.split()
    nodes = toy.nodes.assign(label=np.array(classes)[toy.y]).rename(columns={"id": id_name, "label": label})
    nodes.to_csv(toy.save(edges=toy.edges) / "nodes.csv", index=False, encoding=encoding)
    data = mg.load(toy.folder, label=label)
    assert [data.class_names[n] for n in data.labels[:3]] == classes
    assert any((label in note or classes[0] in note) and "--encoding" in note for note in data.notes)


@pytest.mark.parametrize(
    "cells", [["1", "2", "unknown"], ["a", "b", "Unlabeled"], [0, 1, -999], [1, 2, -1], [0, 1, -2]]
)
def test_marks_for_unlabelled(toy, cells):
    toy.save(nodes=toy.nodes.assign(label=np.resize(cells, 30)), edges=toy.edges)
    assert mg.load(toy.folder).labels.tolist() == [0, 1, -1] * 10
    assert mg.load(toy.folder, unlabelled="").num_classes == 3


def test_the_layout_of_the_elliptic_data(toy):
    ids = np.arange(30) * 1013 + 5_000_000
    classes = pd.DataFrame({"txId": ids, "class": toy.y})
    toy.save(txs_classes=classes, txs_edgelist=pd.DataFrame(ids[toy.pairs], columns=["txId1", "txId2"]))
    pd.DataFrame(toy.x, ids).to_csv(toy.folder / "txs_features.csv", header=False)
    toy.check(mg.load(toy.folder), ids)


def test_one_hot_labels_are_classes(toy):
    flags = pd.DataFrame(np.eye(3, dtype=int)[toy.y], columns=["a", "b", "c"])
    toy.check(data := mg.load(edges=toy.pairs, features=toy.x, label=flags.to_numpy()))
    assert data.class_values == (0, 1, 2)
    toy.save(nodes=toy.nodes.drop(columns="label").join(flags), edges=toy.edges)
    toy.check(data := mg.load(toy.folder, label="a,b,c"))
    assert (
        data.class_names == ("a", "b", "c") and mg.load(toy.folder, label="a,b,c", task="multilabel").labels.ndim == 2
    )
    with pytest.raises(mg.MinigatError, match="--task multiclass.*--task multilabel"):
        mg.load(toy.folder, label="a,b")
    assert mg.load(toy.folder, label="a,b", task="multiclass").labels.tolist() == [0, 1, -1] * 10


def test_only_the_empty_cells_of_several_labels_are_left_out(toy):
    flags = pd.DataFrame(np.resize([[1, 1], [np.nan, 0], [np.nan, np.nan]], (30, 2)), columns=["a", "b"])
    data = mg.load(toy.save(nodes=toy.nodes.join(flags), edges=toy.edges), label="a,b")
    np.testing.assert_array_equal(data.labels, flags)
    assert data.task == "multilabel" and len(data.train) + len(data.val) + len(data.test) == 20


@pytest.mark.parametrize("padded", [False, True])
def test_an_adjacency_list(toy, padded):
    lists = [[n, *np.flatnonzero(row)] for n, row in enumerate(toy.adjacency + toy.adjacency.T)]
    lines = [",".join([*map(str, row), *[""] * (7 - len(row)) * padded]) for row in lists]
    (path := toy.save(nodes=toy.nodes) / "edges.txt").write_text("\n".join(lines))
    with pytest.raises(mg.MinigatError, match="end in .adjlist"):
        mg.load(toy.folder)
    path.rename(path.with_suffix(".adjlist"))
    toy.check(mg.load(toy.folder))


def test_cytoscape(toy):
    nodes = toy.nodes.assign(name=[f"G{n}" for n in range(30)], SUID=range(500, 530)).drop(columns="id")
    edges = pd.DataFrame({"interaction": "pp", "name": [f"G{a} (pp) G{b}" for a, b in toy.pairs]})
    toy.check(mg.load(toy.save(**{"toy default node": nodes, "toy default edge": edges})), nodes.name)


def test_sources_above_targets_in_a_table(toy):
    np.savetxt(toy.save(nodes=toy.nodes) / "edge_index.csv", toy.pairs.T, "%d", ",")
    toy.check(mg.load(toy.folder))


def test_two_tables_whose_names_say_nothing_are_asked_about(toy):
    toy.save(edges=toy.edges, first=toy.nodes[["id", "label"]], second=toy.nodes.drop(columns="label"))
    with pytest.raises(mg.MinigatError, match="first.csv, second.csv.*rename them"):
        mg.load(toy.folder)
    (toy.folder / "first.csv").rename(toy.folder / "first_nodes.csv")
    (toy.folder / "second.csv").rename(toy.folder / "second_features.csv")
    toy.check(mg.load(toy.folder))


def test_edges_that_count_from_another_number_get_no_advice_to_add_nodes(toy):
    with pytest.raises(mg.MinigatError, match="count the nodes from 1, and the nodes from 0") as error:
        mg.load(toy.save(nodes=toy.nodes, edges=toy.edges + 1))
    assert "--unknown-nodes" not in str(error.value)


def test_a_graph_without_node_labels_loads_and_points_to_links(toy):
    for given in (
        {},
        {"nodes": toy.nodes.drop(columns="label")},
        {"edges": toy.edges.assign(label=toy.edges.source % 2)},
    ):
        data = mg.load(**{"edges": toy.edges} | given)
        with pytest.raises(mg.MinigatError, match="--task links"):
            mg.train(data)
    with pytest.raises(mg.MinigatError, match="'label' labels edges"):
        mg.load(**given, label="label")


@pytest.mark.parametrize("titles", [["is_valid"], ["is_training"], ["is_training", "is_valid"]])
def test_a_flag_that_sounds_like_a_split_is_a_feature(toy, titles):
    flags = {title: np.arange(30) % (4 + n) == 0 for n, title in enumerate(titles)}
    data = mg.load(nodes=toy.nodes.assign(**flags).astype(dict.fromkeys(titles, int)), edges=toy.edges)
    assert set(titles) <= set(data.feature_names) and len(data.train) == 18


def test_a_first_edge_whose_names_never_recur(tmp_path):
    (path := tmp_path / "edges.csv").write_text("ann,bob\ncy,dee\ndee,eve\n")
    with pytest.raises(mg.MinigatError, match="could be a header or an edge"):
        mg.load(path)
    assert (mg.load(path, header=True).num_nodes, mg.load(path, header=False).num_nodes) == (3, 5)


def test_one_mixed_edge_leaves_the_others_directed():
    edges = pd.DataFrame({"Source": [0, 1], "Target": [1, 2], "Type": ["Directed", "Mixed"]})
    graph = mg.load(edges=edges).graph
    assert graph.adjacency().toarray().tolist() == [[1, 1, 0], [0, 1, 1], [0, 1, 1]] and graph.edge_dim == 0


def test_the_order_of_features_depends_on_their_names_alone(toy):
    nodes = toy.nodes.rename(columns={"x0": "x10"}).assign(Age=toy.x[:, 0] ** 2)
    assert mg.load(nodes=nodes, edges=toy.edges).feature_names == ["Age", "x1", "x2", "x10"]


@pytest.mark.parametrize("kind", [np.asarray, list, pd.Series, lambda mask: mask.astype(int), np.flatnonzero])
def test_a_split_as_a_dict_of_masks(toy, kind):
    split = {part: kind(np.arange(30) // 10 == n) for n, part in enumerate(("train", "val", "test"))}
    data = mg.load(edges=toy.pairs, features=toy.x, label=toy.y, split=split)
    toy.check(data)
    assert data.val.tolist() == list(range(10, 20))


def test_a_split_as_files_of_ids_that_numpy_wrote(toy):
    for n, part in enumerate(("train", "val", "test")):
        np.savetxt(toy.folder / f"{part}.txt", np.arange(10) + 10 * n)
    assert mg.load(toy.save(nodes=toy.nodes, edges=toy.edges)).val.tolist() == list(range(10, 20))


def test_a_result_that_looks_misread_is_stopped(toy):
    prose = toy.nodes[["id", "label"]].assign(about=[f"a few words on the node {n}" for n in range(30)])
    for given, message in (
        ({"edges": np.resize(toy.pairs, (400, 2))}, "400 rows of edges leave only 100 edges"),
        ({"edges": np.column_stack(np.triu_indices(6, 1))}, "24 of the 30 nodes have no edge"),
        ({"edges": toy.pairs, "nodes": prose}, "only column that could give features is 'about'"),
    ):
        with pytest.raises(mg.MinigatError, match=message):
            mg.load(**{"nodes": toy.nodes} | given)
        assert mg.load(**{"nodes": toy.nodes} | given, checks=False).num_nodes == 30
    assert mg.load(**given, features="none").recipe == "identity"
    with pytest.raises(mg.MinigatError, match="28 of the 30 nodes"):
        mg.train(mg.load(nodes=toy.nodes, edges=[(0, 1)]))


def test_rows_far_wider_than_an_edge(toy):
    np.savetxt(toy.save(nodes=toy.nodes) / "edges.csv", toy.adjacency[:20], "%d", ",")
    with pytest.raises(mg.MinigatError, match="20 rows of 30 cells.*square"):
        mg.load(toy.folder)


@pytest.mark.parametrize("classes", [[-1, 1], [0, 1], [3, 70], [False, True], ["1", "2"], ["a", "b"]], ids=str)
def test_class_values_are_the_labels_own(toy, classes):
    labels = np.resize(classes, 30)
    found = [mg.load(edges=toy.pairs, label=labels), mg.load(nodes=toy.nodes.assign(label=labels), edges=toy.edges)]
    if classes != ["1", "2"]:  # a file cannot tell these from numbers
        found.append(mg.load(toy.save(nodes=toy.nodes.assign(label=labels), edges=toy.edges)))
    found.append(mg.Dataset(found[0].graph, toy.x, labels.astype(object) if classes[0] in (-1, 3) else labels))
    for data in [*found, found[0].prepared_as(found[0].preprocessing | {"again": 1}), replace(found[-1], name="b")]:
        assert json.dumps([data.class_values[n] for n in data.labels]) == json.dumps(labels.tolist())


def test_class_values_of_named_data():
    assert mg.load("citeseer").class_values == tuple(range(6))
    cora = mg.load("cora")
    assert cora.class_values == cora.class_names and replace(cora, class_names="abcdefg").class_values[0] == "a"


def test_a_column_whose_name_looks_like_a_file(toy):
    toy.check(mg.load(nodes=toy.nodes.rename(columns={"label": "price.net"}), edges=toy.edges, label="price.net"))
