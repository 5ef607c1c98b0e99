"""Which columns become features, and how each is scaled. Everything is fitted on the training rows alone."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from minigat.arrays import Index
from minigat.datasets.normalise import mean_and_scale
from minigat.datasets.own import names
from minigat.datasets.own.blocks import NOT_A_NUMBER, Block, columns_of
from minigat.datasets.own.columns import coded, numbered, vocabulary
from minigat.datasets.own.labels import is_labelled, mostly_distinct
from minigat.datasets.own.matrices import Matrix, are_indices, from_lists, holds_lists, lists_in
from minigat.datasets.own.names import Columns, without
from minigat.datasets.own.numbers import is_missing, is_numeric, numbers
from minigat.errors import MinigatError

WIDE = 50  # features; fewer are measurements even if they are whole numbers
MOSTLY_ZERO = 0.25  # the largest share of non-zero entries in a bag of words
FREE_TEXT, CONSTANT = "names or free text", "one value or none"
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{4}")


@dataclass
class Planner:
    """`chosen` and `categorical` columns were named by the user, and are used whatever they look like."""

    train: Index
    chosen: Collection[str]
    categorical: Collection[str]
    notes: list[str]
    what: str = "features"
    labels: Any = None  # as a Dataset holds them; with the label's part of the plan, they expose copies of the label
    label: dict[str, Any] = field(default_factory=dict)
    most_values: float = np.inf
    left_out: dict[str, list[str]] = field(default_factory=dict)  # by reason

    def blocks(self, table: Columns) -> list[Block]:
        """In the order of the columns' names, so that neither their order nor their values change it."""
        forced = {*self.chosen, *self.categorical}
        found = {title: self._block(table[title], title in forced) for title in sorted(table, key=names.order)}
        if len(found) >= WIDE and (counts := self._count_columns(table, found)):
            found = without(found, counts) | {"": {"kind": "counts", "columns": counts}}
        for title, reason in found.items():
            if isinstance(reason, str) and title != "(index)":
                self.left_out.setdefault(reason, []).append(title)
        return self._described([block for block in found.values() if isinstance(block, dict)])

    def _count_columns(self, table: Columns, found: dict[str, Any]) -> list[str]:
        """Those that together are a bag of words. A column such as an age, which is seldom 0, is not one of them."""
        filled = {}
        for title, block in found.items():
            kind = block if isinstance(block, str) else block["kind"]
            if kind in ("number", CONSTANT) and is_numeric(table[title]):
                values = numbers(table[title])[self.train]
                if _are_counts(values) and np.mean(values > 0) <= 0.75:
                    filled[title] = np.mean(values > 0)
        return list(filled) if len(filled) >= WIDE and np.mean(list(filled.values())) < MOSTLY_ZERO else []

    def _block(self, column: pd.Series, forced: bool) -> Block | str:
        """The column's block, or the reason why it is left out."""
        title = column.name
        if not forced and (not names.is_named(title) or names.identifies(title)):
            return "ids or names" if names.is_named(title) else "no name"
        if holds_lists(column):
            return self._lists(column)
        if title in self.categorical or not is_numeric(column):
            return self._category(column, forced)
        values = numbers(column, NOT_A_NUMBER)
        if not forced and _are_serial_numbers(values):
            return "row numbers or serial numbers"
        if not forced and self._repeats_label(title, values):
            return "the label again"
        known = np.sort(values[self.train])  # sorted, so that the sums do not depend on the order of edges
        (mean,), (scale,) = mean_and_scale(known[~np.isnan(known), None])
        if not forced and not np.any(known > known[:1]):
            return CONSTANT
        return {"kind": "number", "column": title, "mean": mean, "scale": scale}

    def _category(self, column: pd.Series, forced: bool) -> Block | str:
        texts = coded(column).texts
        if not forced and mostly_distinct(column):
            return FREE_TEXT
        if not forced and 2 * sum(_DATE.match(text) is not None for text in texts) > len(texts):
            return "dates"
        if not forced and len(texts) > self.most_values:
            return f"over {self.most_values} categories"
        values = [value for value in vocabulary(column.iloc[self.train]) if not is_missing(value) or value == "NA"]
        position = numbered(column, values)
        if not values or (not forced and len(np.unique(position[self.train])) < 2):
            return CONSTANT
        if not forced and self._repeats_label(column.name, position):
            return "the label again"
        return {"kind": "category", "column": column.name, "values": values}

    def _lists(self, column: pd.Series) -> Block:
        """Lists of one length are vectors, unless each could be a set of indices. Ragged ones are indices."""
        rows, title = lists_in(column), column.name
        lengths = set(map(len, rows)) - {0}
        indices = len(lengths) > 1 or title in self.categorical
        sets = min(lengths, default=0) > 2 and all(are_indices(row) and len(set(row)) == len(row) for row in rows)
        if not indices and sets and title not in self.chosen:
            raise MinigatError(
                f"the column {title!r} holds lists such as {names.some(coded(column).texts[:1])!r}. If these are the "
                "indices of the features that a node has, name it in --categorical; if they are amounts, in --features"
            )
        matrix = from_lists(rows, f"the column {title!r}", indices)
        return matrix_block(matrix, self.train, self.notes, self.what) | {"column": title, "indices": indices}

    def _repeats_label(self, title: str, values: NDArray[Any]) -> bool:
        """Whether the column is the label under other names, in other units, or one class of it, as in topic_red."""
        if self.labels is None or len(self.train) < 10:
            return False
        known = is_labelled(self.labels[self.train], np.all)
        rows = self.train[known & ~np.isnan(values[self.train])]
        seen, labels = values[rows], self.labels[rows]
        if 2 * len(rows) < max(known.sum(), 1) or seen.min() == seen.max():
            return False
        if labels.ndim > 1:
            return any(np.ptp(target) > 0 and abs(np.corrcoef(seen, target)[0, 1]) > 0.99999 for target in labels.T)
        one_each, name = np.zeros(labels.max() + 1), names.key(title)
        one_each[labels] = seen
        if np.any(one_each[labels] != seen):
            return False
        is_class = {name, name.removeprefix("is")} & set(map(names.key, self.label["classes"]))
        return bool(is_class) or name.startswith(names.key(self.label["columns"][0])) or len({*seen}) == len({*labels})

    def _described(self, blocks: list[Block]) -> list[Block]:
        kinds = {"number": "standardised", "category": "one-hot", "counts": "counts, each row scaled to sum to 1"}
        used = {how: [n for b in blocks if b["kind"] == kind for n in columns_of(b)] for kind, how in kinds.items()}
        for start, groups in (self.what, used), (f"not used as {self.what}", self.left_out):
            if parts := [f"{names.some(titles)} ({why})" for why, titles in groups.items() if titles]:
                self.notes.append(f"{start}: {'; '.join(parts)}")
        return blocks


def _are_serial_numbers(values: NDArray[Any]) -> bool:
    if len(values) < 10 or np.any(values != np.floor(values)):
        return False
    low, high = values.min(), values.max()
    counter = high - low == len(values) - 1 and low in (0, 1)
    serial = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return bool(counter or serial) and len(np.unique(values)) == len(values)


def _are_counts(values: NDArray[Any]) -> bool:
    return not np.any((values < 0) | (values > np.floor(values)))


def matrix_block(matrix: Matrix, train: Index, notes: list[str], what: str = "features") -> Block:
    values, width = matrix.values[train], matrix.values.shape[1]
    entries = values.data if sparse.issparse(values) else values
    block: Block = {"kind": "matrix", "width": width}
    filled = np.count_nonzero(entries) / max(len(train) * width, 1)
    if matrix.open_ended or (width >= WIDE and filled < MOSTLY_ZERO and _are_counts(entries)):
        block["scaling"], how = "rows", "lists of indices, " * matrix.open_ended + "counts, each row scaled to sum to 1"
    elif width >= WIDE and filled < MOSTLY_ZERO:  # subtracting a mean would fill it
        sizes = sparse.csr_matrix(abs(values), dtype=np.float64)
        sizes.data = np.nan_to_num(sizes.data)
        largest = sizes.max(axis=0).toarray().ravel()
        block |= {"scaling": "largest", "scale": np.where(largest > 0, largest, largest.max() or 1).tolist()}
        how = "sparse, each divided by its largest size"
    else:
        mean, scale = mean_and_scale(values.toarray() if sparse.issparse(values) else values)
        block, how = block | {"scaling": "standard", "mean": mean, "scale": scale}, "standardised"
    notes.append(f"{what}: {width:,} from {matrix.name} ({how})")
    return block
