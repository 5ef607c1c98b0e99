"""Which part of a graph each thing holds, by its name: files in a folder, sheets in a workbook, arrays in a file."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minigat.datasets.own import names
from minigat.datasets.own.files import ending, read_bytes
from minigat.datasets.own.networks import NETWORKS
from minigat.errors import MinigatError

TABLES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx", ".edges", ".edgelist", ".nodes", ".content", ".cites")
ARRAYS = (".npy", ".npz", ".json", ".mtx", ".mat")
READABLE = (*TABLES, ".parquet", ".sif", *ARRAYS, *NETWORKS)
PARTS = ("train", "val", "test")
_WORDS = {
    "features": r"feat(ure)?s?|attr(ibute)?s?",
    "edges": r"edges?|edgelist|links?|cites|citations|ties|relations(hips)?|connections",
    "labels": r"labels?|targets?|classes",
    "split": r"splits?",
    "nodes": r"nodes?|nodelist|vertex|vertices|content",
}
_WHOLE_NAMES = {
    "features": r"x|fea",
    "labels": r"y|gnd|class",
    "edges": r".*adj(acency)?(mat(rix)?|list)?|edgeindex",
    "graphs": r"graphs",
    "edge features": r"edges?(feat(ure)?s?|attr(ibute)?s?)(matrix)?",
    "weights": r"(edges?)?weights?",
    "class names": r"(class|label)names",
    "batch": r"batch",
    "nodes of each graph": r"numnodelist",  # as OGB has them
    "edges of each graph": r"numedgelist",
    "train": r"(idx|mask)?train(ing)?(masks?|idx|ids|index|indices|nodes)?",
    "val": r"(idx|mask)?val(id|idation)?(masks?|idx|ids|index|indices|nodes)?",
    "test": r"(idx|mask)?test(masks?|idx|ids|index|indices|nodes)?",
}
_VARIABLES = {"edges": r"a|w|g|network|net|graph", "labels": r"groups?"}  # too vague as the names of tables
_NOT_INPUT = r"readme|licen[cs]e|preds?|predict\w*|embeddings?"  # a model's output would leak its labels


class Part(NamedTuple):
    title: str  # its own name
    name: str  # for messages
    value: Any  # a path, a sheet, an array, or data in memory
    from_file: bool = False

    @classmethod
    def of(cls, path: Path) -> "Part":
        return cls(path.name, str(path), path, True)


def role_of(title: str, is_array: bool = False) -> str | None:
    """By the whole name, or else by the last telling word in it, so that "node_labels.csv" has labels."""
    if any(re.fullmatch(_NOT_INPUT, word) for word in names.words(title)):
        return "other"
    for role, pattern in [*_WHOLE_NAMES.items(), *(_VARIABLES.items() if is_array else ())]:
        if re.fullmatch(pattern, names.key(title.partition(".")[0])):
            return role
    roles = [role for word in names.words(title) for role, pattern in _WORDS.items() if re.fullmatch(pattern, word)]
    if roles[-2:] in (["edges", "features"], ["edges", "labels"]) or (is_array and roles[-1:] == ["nodes"]):
        return "other"
    return roles[-1] if roles else None


def files_in(folder: Path) -> list[Part]:
    files = list(folder.iterdir())
    has_edges = any(ending(file) in READABLE and role_of(file.name) == "edges" for file in files)
    if (folder / "raw").is_dir() and not has_edges:
        # OGB's layout, in which files such as node_year.csv.gz are neither features nor labels.
        files = list({*folder.glob("raw/*"), *folder.glob("split/*/*")} - {*folder.glob("raw/node_*.gz")})
    files = [file for file in files if ending(file) in READABLE and file.is_file() and file.name[0] not in ".~"]
    return list(map(Part.of, sorted(files, key=str)))  # as paths, Windows would sort them in another order


def _file_claim(path: Path) -> tuple[str | None, bool]:
    """Its role, and whether it yields to a better claim, as edges.npy and adjacency.csv do to edges.csv."""
    kind = ending(path)
    role = role_of(path.name, kind in ARRAYS)
    if kind == ".json" and role != "features":  # of any name, if it starts as lists of indices do
        start = read_bytes(path)[:1000].replace(b"\0", b"") if role is None else b""
        return "features" if re.match(rb'[^{]{0,8}\{\s*"[^"]*"\s*:\s*\[\s*[-\d\]]', start) else "other", True
    if role == "graphs" and kind == ".txt":  # more likely notes than a table
        return "other", True
    if kind in NETWORKS or (role is None and kind in ARRAYS):
        return "other" if kind == ".npy" or "model" in path.name else "whole graph", True
    by_word = any(re.fullmatch(_WORDS.get(str(role), ""), word) for word in names.words(path.name))
    return role, not by_word or not (kind in TABLES or (role == "features" and kind in ARRAYS))


def _inner_claim(title: str, array: Any) -> tuple[str | None, bool]:
    if isinstance(array, list):  # the rows of a sheet
        return role_of(title), False
    role, shape, kind = role_of(title, is_array=True), np.shape(array), np.asarray(array).dtype.kind
    if array is None or (role != "labels" and kind in "US"):
        return role or "other", True  # such as attr_names beside attr
    if role is None and len(shape) in (1, 2):  # a name that says nothing leaves it to the shape
        edges = shape[0] == shape[-1] or (2 in shape and kind in "iu")
        return "labels" if len(shape) == 1 else "edges" if edges else "features", True
    return role or "other", False


def assign_roles(parts: list[Part], given: Collection[str], where: str, notes: list[str]) -> dict[str, Part]:
    """The part for each role that is not `given`."""
    claims = [_file_claim(p.value) if isinstance(p.value, Path) else _inner_claim(p.title, p.value) for p in parts]
    found: dict[str | None, list[Part]] = {}
    for part, (role, yields) in zip(parts, claims, strict=True):
        if not (yields and (role, False) in claims):
            found.setdefault(role, []).append(part)
    unnamed = found.pop(None, [])
    if len(found.keys() & PARTS) == 1:  # a lone train.csv is a table, and no split
        unnamed += found.pop((found.keys() & PARTS).pop())
    kind_of = re.compile(f"({names.PEOPLE}|{names.THINGS})s?(_nodes)?\\b", re.IGNORECASE)
    if len(kinds := [part for part in found.get("nodes", unnamed) if kind_of.match(part.title)]) == 2:
        found |= {"nodes": kinds[:1], "other nodes": kinds[1:]}  # as in users.csv and movies.csv
        unnamed = [part for part in unnamed if not kind_of.match(part.title)]

    has_nodes = "nodes" in given or "nodes" in found or "labels" in found
    whole = found.pop("whole graph", [])
    if whole and "edges" not in (*given, *found) and not (has_nodes and len(unnamed) == 1):
        found["edges"] = whole
    has_edges = "edges" in given or "edges" in found
    if len(unnamed) == 1 and not (has_nodes and has_edges):
        found["nodes" if has_edges else "edges"] = unnamed
    elif not has_edges or (unnamed and not has_nodes):
        raise MinigatError(
            f"cannot tell which parts of {where} hold the nodes and the edges (it has "
            f"{names.some(part.title for part in parts) or 'no tables'}); name them with --nodes and --edges, or "
            "rename them with the words nodes, edges, features and labels"
        )
    chosen = {}
    for role in (role for role in found if role not in ("other", *given)):
        if len(found[role]) == 1:
            chosen[str(role)] = found[role][0]
        elif role in (*_WORDS, *PARTS) and not all(part.title.endswith(".json") for part in found[role]):
            titles = names.some(part.title for part in found[role])
            raise MinigatError(f"{where} has several files or arrays of {role}: {titles}. Keep one, or name one")
    if unused := [part.title for part in parts if not any(part is other for other in chosen.values())]:
        notes.append(f"not read: {names.some(unused)}")
    return chosen
