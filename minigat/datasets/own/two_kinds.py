"""Edges between two kinds of node, such as users and items, where each kind has its own ids."""

import re
from typing import Any

import pandas as pd

from minigat.datasets.own import names
from minigat.datasets.own.columns import coded, each, frame_of, is_text
from minigat.datasets.own.edge_tables import find_ends
from minigat.datasets.own.ids import as_ids, choose_id, distinct_ids, qualified, share
from minigat.datasets.own.names import find, kind_named, pick, without
from minigat.datasets.own.raw_graph import NodeTable, RawGraph
from minigat.errors import MinigatError

KIND_COLUMN = "(kind of node)"
_ONE_KIND = "If an id is one node in both columns, use --no-two-kinds"


def are_two_kinds(raw: RawGraph, ends: list[pd.Series], remembered: dict[str, Any]) -> bool:
    """Whether source 5 and target 5 are different nodes."""
    if raw.options.two_kinds is not None or remembered:
        return bool(remembered.get("two_kinds") if raw.options.two_kinds is None else raw.options.two_kinds)
    one, other = (kind_named(end.name) for end in ends)
    same_kind = one.rstrip("0123456789") in other or other in one or re.search(names.RELATIVES, f"{one} {other}")
    if same_kind or set(find_ends(raw.edges) or ()) == {end.name for end in ends}:
        return False
    described = sum(any(find(table.frame, end.name) for table in raw.nodes) for end in ends)
    if described == 2 and len(raw.nodes) > 1:
        return True
    people = sum(bool(re.fullmatch(names.PEOPLE, kind)) for kind in (one, other))
    things = sum(bool(re.fullmatch(names.THINGS, kind)) for kind in (one, other))
    # Two lists that were numbered separately both count up from the start, and stop at different places.
    counts = [end.max() for end in ends if not is_text(end) and end.min() <= 1 and end.max() < 1.1 * end.nunique()]
    separate = len(counts) == 2 and max(counts) > 1.3 * min(counts)
    if not (people + things == 2 or separate or described == 1) or share(ends[0], ends[1:]) == 0:
        return False
    if people and things:
        return True
    raise MinigatError(
        f"the columns {ends[0].name!r} and {ends[1].name!r} of {raw.edges.attrs['file']} share some ids. If they are "
        f"two kinds of node, each with its own ids, use --two-kinds. {_ONE_KIND}"
    )


def keyed_by_kind(given: list[NodeTable], ends: list[pd.Series], label: Any) -> list[NodeTable]:
    """The node tables with ids such as "user:5". A kind that no table describes gets a bare list of its ids."""
    tables, described = [], set()
    for table in given:
        if not table.needs_ids:
            tables.append(table)
            continue
        for frame, end in _rows_of_each_kind(table.frame, ends):
            title = choose_id(without(frame, pick(frame, label)), [end], end.name)
            if title is None:
                raise MinigatError(f"{table.name} needs a column with the ids that {end.name!r} holds. {_ONE_KIND}")
            ids = qualified(kind_named(end.name), as_ids(frame[title], ends))
            tables.append(NodeTable(frame.drop(columns=title), table.role, ids))
            described.add(end.name)
    if not described and any(table.in_order for table in tables):
        raise MinigatError(f"with two kinds of node, {tables[0].name} needs a node table with ids. {_ONE_KIND}")
    for end in (end for end in ends if end.name not in described):
        frame = frame_of({end.name: distinct_ids([qualified(kind_named(end.name), end)])}, end.attrs["file"])
        tables.append(NodeTable(frame[[]], ids=frame[end.name], partial=True))
    return tables


def _rows_of_each_kind(frame: pd.DataFrame, ends: list[pd.Series]) -> list[tuple[pd.DataFrame, pd.Series]]:
    """Each with its end of the edges. A column of kinds shows which, or else the name of a column or of the file."""
    end_of = {kind_named(end.name): end for end in ends}
    for title, column in frame.items():
        if is_text(column) and column.nunique() < 20 and set(map(kind_named, coded(column).texts)) == end_of.keys():
            return [(frame.drop(columns=title)[each(column, kind_named) == kind], end) for kind, end in end_of.items()]
    file = re.split(r"[\\/]", frame.attrs["file"])[-1]
    for words in list(frame), names.words(file):
        if len(kinds := end_of.keys() & map(kind_named, words)) == 1:
            return [(frame, end_of[kinds.pop()])]
    raise MinigatError(
        f"the edges join two kinds of node, and {frame.attrs['file']} does not show which kind it lists. Name its id "
        f"column {ends[0].name!r} or {ends[1].name!r}. {_ONE_KIND}"
    )
