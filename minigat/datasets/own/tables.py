"""Tables in text, Excel and Parquet files. pandas reads the values; layout.py says where a table starts."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from minigat.datasets.own import names
from minigat.datasets.own.columns import frame_of, frame_with_index
from minigat.datasets.own.files import check_size, reading
from minigat.datasets.own.ids import INTEGER
from minigat.datasets.own.layout import Layout, Record, agreement, find_layout, fits, is_comment
from minigat.datasets.own.numbers import decimal_mark
from minigat.datasets.own.options import Options
from minigat.errors import MinigatError
from minigat.optional import require

SEPARATORS = "\t;,| "  # the first wins a tie; a space stands for any run of spaces and tabs
HEAD_ROWS, HEAD_CHARACTERS = 500, 1 << 18  # the layout is judged by this much, past any comments
MAX_COLUMNS, MAX_SHEET_CELLS = 100_000, 20_000_000
STEP = 1 << 18  # bytes that are scanned at once, so that the work stays in the cache
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})([.,]\d+)?([eE][-+]?\d+)?")


def read_text_table(data: bytes, path: Path, options: Options, expected: Collection[str], notes: list[str]) -> Any:
    """`data` is the file's text, in UTF-8."""
    name = str(path)
    if re.match(rb"\S+\s\S+\s\{'weight'", data):  # as NetworkX writes an edge list
        data = re.sub(rb"\{'weight': ([^,}]+)\}", rb"\1", data)
    if data.endswith((b"\n\n", b"\n\r\n")):
        data = data.rstrip(b"\r\n")
    head, separator = _head(data), options.separator
    if separator is None and (hint := re.match(rb"sep=(.)[\r\n]", data, re.IGNORECASE)):  # as Excel writes it
        separator, head[0] = hint[1].decode(), " " * len(head[0])
    separator = separator or max(SEPARATORS, key=lambda mark: agreement(list(_records(head, mark, name))))
    layout = find_layout(list(_records(head, separator, name)), name, separator, options.header, expected)
    decimal = _decimal(layout, name, options)
    top, start = layout.rows[0], len("".join(head[: layout.rows[0].line - 1]).encode())

    def parse(text: Iterable[int], wanted: Iterable[int] | None = None) -> pd.DataFrame:
        (stream := io.BytesIO(data)).seek(start)
        with reading(name, "a table"):
            # Given a path, pandas reads numbers on several threads. That needs a file that is just as `data` is.
            direct = not text and not wanted and top.line <= 2 and path.stat().st_size == len(data)
            return pd.read_csv(
                path if direct else stream,
                skiprows=top.line - 1 if direct else 0,
                sep=r"\s+" if separator == " " else separator,
                names=range(layout.width),
                index_col=False,
                usecols=wanted,
                dtype=dict.fromkeys(text, object),
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=not text,  # which is quicker for numbers, and slower for text
                decimal="," if decimal == "," != separator else ".",
            )

    # Some columns must stay text unless they are whole numbers that give their spelling back: those that may hold
    # ids, and all of them where pandas could take 1.234 the wrong way.
    kinds = [_kind({row.cells[n] for row in layout.rows if n < len(row.cells)}) for n in range(layout.width)]
    doubtful = (decimal, separator) in ((None, ";"), (",", ","))
    exact = set(range(layout.width)) if doubtful else _may_hold_ids(layout, kinds, expected)
    text = {n for n, kind in enumerate(kinds) if kind == "text" or (kind == "number" and n in exact)}
    try:
        frame = parse(text) if len(top.cells) == layout.width else None
    except MinigatError:
        frame = None
    if frame is not None and _is_regular(frame, data, start):
        lines: Any = range(top.line, top.line + len(frame))
    else:
        (data, lines), start = _rows_alone(data, layout, separator, name, notes), 0
        frame = parse(text, range(layout.width))

    # The first rows may have misled, so a column is read again as text unless it came out as they promised.
    whole = "i" if exact - text and _spelled_plainly(data) else ""
    again = {n for n, dtype in frame.dtypes.items() if dtype.kind not in (whole if n in exact else "if")} - text
    columns = dict(frame.items()) | (dict(parse(again, again).items()) if again else {})
    return _titled(columns.values(), lines, layout, name, notes, decimal=decimal, separator=separator)


def _kind(cells: set[str]) -> str:
    """What a column's first rows hold. 007 and +7 are text."""
    return "whole" if all(map(INTEGER.fullmatch, cells)) else "number" if all(map(_NUMBER.fullmatch, cells)) else "text"


def _may_hold_ids(layout: Layout, kinds: list[str], expected: Collection[str]) -> set[int]:
    """Columns with such a name, the first, and the second if it could be the other end of an edge."""
    titles = layout.header or [""] * layout.width
    named = {n for n, title in enumerate(titles) if names.identifies(title) or names.key(title) in expected}
    second = layout.width > 1 and (kinds[1] == "whole" or kinds[0] == "number" or names.is_usual(titles[1]))
    return named | ({0, 1} if second else {0})


def _head(data: bytes) -> list[str]:
    head, rows, size = [], 0, 0
    for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""):
        head.append(line)
        if line.strip() and not line.startswith("# "):
            rows, size = rows + 1, size + len(line)
        if rows >= HEAD_ROWS or (rows >= 10 and size > HEAD_CHARACTERS):
            break
    return head


def _records(lines: Iterable[str], separator: str, name: str, strict: bool = False) -> Iterator[Record]:
    """The rows that hold anything, with their line numbers and their own widths. pandas tells neither."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, done = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 0
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield Record(done + 1, reader.line_num, cells)
            done = reader.line_num
    except csv.Error as error:
        raise MinigatError(f"{name}, line {done + 1}: {error}. Is a quote left open?") from None


def _is_regular(frame: pd.DataFrame, data: bytes, start: int) -> bool:
    """Whether each line became one full row. pandas pads a short row, and lets a stray quote swallow lines."""
    if all(dtype.kind in "if" for dtype in frame.dtypes):  # a gap or a comment would have made a column text
        return True
    comments = data.find(b"#", start) >= 0 and re.compile(rb"[\r\n][ \t]*#").search(data, start)
    padded = (frame.iloc[:, -1] == "").any()
    return not comments and not padded and data.count(b"\n", start, -1) + 1 == len(frame)


def _rows_alone(data: bytes, layout: Layout, separator: str, name: str, notes: list[str]) -> tuple[bytes, list[int]]:
    """The table's rows, without comments and empty lines, and their line numbers. A broken row is refused."""
    lines, kept, numbers, comments = data.splitlines(keepends=True), [], [], []
    for row in _records(map(bytes.decode, lines), separator, name):
        if row.line < layout.rows[0].line:
            continue
        span, where = lines[row.line - 1 : row.last_line], f"{name}, line {row.line}"
        try:
            if len(span) > 1:
                list(_records(map(bytes.decode, span), separator, name, strict=True))
        except MinigatError:
            column = next(n for n, cell in enumerate([*row.cells, "\n"], 1) if set(cell) & set("\r\n"))
            raise MinigatError(f"{where}, column {column}: a quote is left open") from None
        if is_comment(row.cells, layout.numeric):
            comments.append(row.line)
        elif fits(row.cells, layout.width):
            kept += span
            numbers.append(row.line)
        else:
            raise MinigatError(f"{where} has {_wrong_width(len(row.cells), layout, separator)}")
    if comments:
        notes.append(f"{name}: skipped {names.counted(len(comments), 'comment')}, first on line {comments[0]}")
    return b"".join(kept), numbers


def _wrong_width(cells: int, layout: Layout, separator: str) -> str:
    if cells > layout.width:
        problem = f"column {layout.width + 1} is one too many. Put quotes around text that holds the separator"
    else:
        problem = f"column {repr(layout.header[cells]) if layout.header else cells + 1} is missing"
    if len({len(row.cells) for row in layout.rows}) > 2:
        problem += ". If this is an adjacency list (a node, then its neighbours), rename it to end in .adjlist"
    mark = "whitespace" if separator == " " else repr(separator)
    return f"{names.counted(cells, 'cell')}, not {layout.width} (split at {mark}; see --separator): {problem}"


def _spelled_plainly(data: bytes) -> bool:
    """Whether no number starts like 007 or +7. A regular expression would take longer than reading the table."""
    for start in range(0, len(data), STEP):
        text = data[start : start + STEP + 2]
        for exponent in b"e-", b"e+", b"E-", b"E+":  # the end of 1e-05 is not the start of a number
            text = text.replace(exponent, b"") if exponent[0] in text else text
        piece = np.frombuffer(text, np.uint8)
        zeros = (piece[1:-1] == ord("0")) & (piece[2:] - np.uint8(ord("0")) < 10)  # each with a digit after it
        zeros &= piece[:-2] - np.uint8(ord(".")) > 11  # and with none of ./0123456789 before it
        if zeros.any() or b"+" in text:
            return False
    return True


def _decimal(layout: Layout, name: str, options: Options) -> str | None:
    """The table's decimal mark, if its first rows show it. A table with no rows or too many columns stops here."""
    if not layout.rows:
        raise MinigatError(f"{name} has a header but no rows")
    if layout.width > MAX_COLUMNS:
        raise MinigatError(f"{name} has more than {MAX_COLUMNS:,} columns; give so many features as .npy or .npz")
    return options.decimal or decimal_mark(cell for row in layout.rows for cell in row.cells)


def _titled(columns: Iterable[Any], lines: Any, layout: Layout, name: str, notes: list[str], **about: Any) -> Any:
    """The columns under their titles or, without a header, their numbers. Empty ones without a title are left out."""
    for row in layout.titles:
        notes.append(f"{name}: line {row.line} is taken for a title: {names.shortened(' '.join(row.cells).strip())}")
    if layout.header is None:
        notes.append(f"{name}: line {lines[0]} is taken for data, not a header; columns are numbered from 1")
    found = [
        (title or (f"(column {n})" if layout.header else n), column)
        for n, (title, column) in enumerate(zip(layout.header or [""] * layout.width, columns, strict=False), 1)
        if title or column.dtype != object or any(map(str.strip, column))
    ]
    return frame_of(found, name, lines, unit="line", header=layout.header is not None, typed=False, **about)


class Sheet(list[Record]):
    """The rows of one sheet of a workbook."""


def read_sheets(data: bytes, name: str) -> dict[str, Sheet]:
    """Those that hold anything."""
    column_number = require("openpyxl.utils").column_index_from_string
    with reading(name, "a workbook"), ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), name)
        for member in archive.namelist():  # one cell in a far corner makes pandas fill the whole rectangle
            places = re.findall(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>', archive.read(member))
            width = max((column_number(letters.decode()) for letters in {place[0] for place in places}), default=0)
            if width * max((int(row) for _, row in places), default=0) > MAX_SHEET_CELLS:
                raise MinigatError(f"{name} is past the limit of {MAX_SHEET_CELLS:,} cells a sheet; save it as CSV")
        grids = pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    sheets = {}
    for title, grid in grids.items():
        rows = ([" ".join(str(cell).splitlines()).strip() for cell in row] for row in grid.to_numpy())
        sheets[title] = Sheet(Record(line, line, cells) for line, cells in enumerate(rows, 1) if any(cells))
    if not any(sheets.values()):
        raise MinigatError(f"{name} is empty")
    return {title: rows for title, rows in sheets.items() if rows}


def read_sheet(rows: list[Record], name: str, options: Options, expected: Collection[str], notes: list[str]) -> Any:
    layout = find_layout(rows[:HEAD_ROWS], name, ",", options.header, expected)
    decimal = _decimal(layout, name, Options())
    rows = [row for row in rows if row.line >= layout.rows[0].line and not is_comment(row.cells, layout.numeric)]
    columns = (pd.Series(cells, dtype=object) for cells in zip(*(row.cells for row in rows), strict=True))
    return _titled(columns, [row.line for row in rows], layout, name, notes, decimal=decimal)


def read_parquet(data: bytes, name: str) -> pd.DataFrame:
    with reading(name, "a Parquet file"):
        about = require("pyarrow.parquet").read_metadata(io.BytesIO(data))
        groups = [about.row_group(number) for number in range(about.num_row_groups)]
        cells = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
        check_size(max(4 * cells, sum(group.total_byte_size for group in groups)), name)
        frame = pd.read_parquet(io.BytesIO(data))
    only_counts = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    return frame_of(frame, name) if only_counts else frame_with_index(frame, name)
