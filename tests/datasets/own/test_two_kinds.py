"""Edges between two kinds of node, each with its own ids."""

import numpy as np
import pandas as pd
import pytest

import minigat as mg


def purchases(*titles):
    return pd.DataFrame([(user, (user + k) % 8) for user in range(30) for k in (0, 3)], columns=titles)


def test_two_kinds_of_node_need_ids(toy):
    with pytest.raises(mg.MinigatError, match="features needs a node table with ids"):
        mg.load(edges=purchases("user", "item"), features=toy.x)


def test_two_kinds_of_node_stay_apart(toy):
    users = toy.nodes.rename(columns={"id": "user_id"})
    movies = pd.DataFrame({"id": range(8), "x0": np.arange(8) * 1.5, "year": [1990, 2001] * 4})
    data = mg.load(toy.save(users=users, movies=movies, ratings=purchases("user_id", "movieId")))
    features = pd.DataFrame(data.features, data.ids, data.feature_names)
    assert data.num_nodes == 38 and data.graph.num_edges == 38 + 120 and data.labelled.sum() == 30
    assert features.loc[["user:5", "movie:5"], "(kind of node)=movie"].tolist() == [0, 1]
    assert features.year["movie:1"] == 1 and features.x0["movie:7"] == features.x0.max()
    assert mg.load(toy.folder, preprocessing=data.preprocessing).num_nodes == 38


def test_ids_that_may_be_of_two_kinds_are_asked_about(toy):
    toy.save(nodes=toy.nodes.rename(columns={"id": "bee"}), edges=purchases("bee", "flower"))
    with pytest.raises(mg.MinigatError, match="--two-kinds.*--no-two-kinds"):
        mg.load(toy.folder)
    assert [mg.load(toy.folder, two_kinds=answer).num_nodes for answer in (True, False)] == [38, 30]
    friends = toy.edges.set_axis(["user_id", "friend_id"], axis=1)
    toy.check(mg.load(nodes=toy.nodes.rename(columns={"id": "user_id"}), edges=friends))


def test_one_table_of_both_kinds(toy):
    items = pd.DataFrame({"id": range(8), "type": "item", "x0": 1.0})
    data = mg.load(nodes=pd.concat([toy.nodes.assign(type="user"), items]), edges=purchases("user", "item"))
    assert data.num_nodes == 38 and data.labelled.tolist() == [node.startswith("user") for node in data.ids]
