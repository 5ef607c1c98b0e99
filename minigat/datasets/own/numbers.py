"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from minigat.arrays import Floats
from minigat.datasets.own.columns import coded, each, identity, is_text, refuse

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "."}
FLAGS = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
LARGEST = 1e100  # so that squares stay finite


def _pattern(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_SIMPLE = str.maketrans("", "", "0123456789+-.eE")


def _in_ascii(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")


def parse(text: str, decimal: str) -> float:
    """NaN if it is not a number with this decimal mark."""
    text = _in_ascii(text)
    return float(text.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(text) else np.nan


def is_number(text: str, marks: str = ".,") -> bool:
    return any(_PATTERNS[mark].fullmatch(_in_ascii(text)) for mark in marks)


def _as_python_reads(texts: NDArray[Any]) -> Floats | None:
    """All at once, which is ten times as fast, if each is empty or has only digits, signs, a point and an exponent."""
    with suppress(ValueError):
        if not "".join(texts).translate(_SIMPLE):
            return np.where(texts == "", "nan", texts).astype(np.float64)
    return None


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells prove, if they prove just one: "0,5" does, and "1,234" does not."""
    marked = [cell for cell in set(cells) if "." in cell or "," in cell]
    readings = {(is_number(cell, "."), is_number(cell, ",")) for cell in marked}
    point, comma = (True, False) in readings, (False, True) in readings
    return None if point == comma else "." if point else ","


def _without_unit(texts: NDArray[Any]) -> NDArray[Any]:
    """Takes off a per cent or currency sign that every value has, as a spreadsheet writes it."""
    for sign in "%$€£¥":
        if all(sign in text or is_missing(text) for text in texts):
            return np.array([text.replace(sign, "").strip() for text in texts], object)
    return texts


def is_numeric(column: pd.Series) -> bool:
    """Whether most of the cells that hold anything hold numbers."""
    if not is_text(column) or (len(coded(column).texts) > 1 and _as_python_reads(coded(column).texts) is not None):
        return True
    codes, texts = coded(column).codes, _without_unit(coded(column).texts)
    sample = np.argsort(texts)[:: len(texts) // 2000 + 1]
    counts = np.bincount(codes)[sample]
    numeric = counts[[is_number(text) for text in texts[sample]]].sum()
    return bool(2 * numeric >= counts[[not is_missing(text) for text in texts[sample]]].sum() and numeric)


def numbers(column: pd.Series, advice: str = "") -> Floats:
    """NaN where a value is missing. Anything else that is not a number is refused."""
    values = _from_text(column, advice) if is_text(column) else column.to_numpy(np.float64)
    refuse(column, np.abs(values) > LARGEST, "is too large; correct it or leave it empty")
    return values


def _from_text(column: pd.Series, advice: str) -> Floats:
    codes, texts = coded(column).codes, _without_unit(coded(column).texts)
    mark = column.attrs["decimal"] or decimal_mark(texts)
    if mark != "." or (values := _as_python_reads(texts)) is None:
        values = np.array([parse(text, mark or ".") for text in texts])
    if mark is None:
        with_comma = np.array([parse(text, ",") for text in texts])
        differs = ~np.isnan(with_comma) & (with_comma != values)
        if column.attrs["separator"] != ";":  # where nothing speaks for decimal commas, 1.234 is what it seems
            differs &= np.array(["," in text for text in texts], bool)
        doubt = "has a mark that could be a decimal one, or could separate thousands"
        refuse(column, differs[codes], f"{doubt}. Name the decimal mark with --decimal . or --decimal ,")
    wrong = np.isnan(values)
    wrong[wrong] = [not is_missing(text) for text in texts[wrong]]
    if wrong.any() and all(map(is_number, texts[wrong])):
        advice = f" with the decimal mark {mark!r}, which the rest has (see --decimal)"
    refuse(column, wrong[codes], f"is not a number{advice}")
    return np.asarray(values[codes])


def flags(column: pd.Series) -> Floats:
    """1 for yes and true, 0 for no and false, and NaN for anything else."""
    return each(column, lambda text: FLAGS.get(identity(text).lower(), np.nan))


def are_flags(column: pd.Series) -> bool:
    return all(identity(text).lower() in FLAGS for text in coded(column).texts if text)


def bare_numbers(value: Any) -> Any:
    """The numbers of a table that has neither a header nor text, and None for other tables. An array stays one."""
    if not isinstance(value, pd.DataFrame):
        return value
    if value.attrs["header"] or value.empty or not all(is_numeric(column) for _, column in value.items()):
        return None
    return np.column_stack([numbers(column) for _, column in value.items()])
