"""Every way of saving a table gives the clean file's result, or a message with the option that settles it."""

import csv
import gzip
import re
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minigat as mg
from minigat.datasets.own import tables
from minigat.datasets.own.files import read_utf8
from minigat.datasets.own.options import Options


def second_line(extra):
    return lambda text: text.replace("\n", f"\n{extra}\n", 2)


def german(text):
    return text.replace(",", ";").replace(".", ",")


def reversed_rows(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *reversed(rows)])


REWRITES = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": german,
    "thousands points": lambda text: re.sub(r"(\d)(\d{3},)", r"\1.\2", german(text)),
    "thousands commas": lambda text: re.sub(r"(-?\d+)(\d{3}\.\d+)", r'"\1,\2"', text),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "currency": lambda text: re.sub(r"(-?)(\d+\.\d+)", r"\1$\2", text),
    "typographic minus": lambda text: text.replace("-", "−"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "aligned": lambda text: "  " + text.replace(",", " \t  "),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n "),
    "empty rows": second_line(""),
    "rows of spaces": second_line("   "),
    "rows of separators": lambda text: second_line("," * text.partition("\n")[0].count(","))(text),
    "comments": lambda text: "# made by hand, in 2024\n#\n" + second_line("# a, b, c")(text) + "#end\n",
    "title": lambda text: "My graph\n" + text,
    "padded title": lambda text: "My graph,,,,\n,,,,\n" + text,
    "export details": lambda text: "Exported,2024-05-01,by me\nRows,60,all\n\n" + text,
    "excel's hint": lambda text: "sep=;\n" + german(text),
    "header as a comment": lambda text: "# " + text,
    "header in capitals": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "trailing separators below the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "columns reversed": lambda text: "\n".join(",".join(row.split(",")[::-1]) for row in text.splitlines()),
    "rows reversed": reversed_rows,
    "a label in capitals": lambda text: text.replace(",red\n", ",RED\n", 1),
}


@pytest.mark.parametrize("rewrite", REWRITES.values(), ids=REWRITES)
def test_same_as_the_clean_file(example, assert_same, rewrite):
    clean = example.load(directed=True)
    for name in "nodes.csv", "edges.csv":
        example.write(name, rewrite(example.text(name)))
    assert_same(example.load(directed=True), clean)


@pytest.mark.parametrize("separator", [",", " "])
def test_no_header(example, assert_same, separator):
    clean = example.load()
    example.save(header=False, sep=separator)
    assert_same(example.load(label=5), clean)
    with pytest.raises(mg.MinigatError, match="no header.*1, 2|no header.*2, 3"):
        example.load()


def test_an_edge_list_of_names_with_no_header_keeps_its_first_edge(example):
    example.write("edges.csv", "n00,n01\nn02,n03\n")
    assert example.load().graph.num_edges == 60 + 4


def test_the_header_option_settles_a_header_of_numbers(example):
    example.write("nodes.csv", "0,1,2\n" + "".join(f"{n},{n % 4}.5,{n % 2}\n" for n in range(20)))
    example.write("edges.csv", "0,1\n5,6\n")
    assert example.load(header=True, label="2").graph.num_edges == 20 + 2


def test_the_index_that_pandas_writes_is_no_feature(example, assert_same):
    clean = example.load()
    example.write("nodes.csv", example.nodes.to_csv())
    example.write("edges.csv", example.edges.to_csv())
    assert_same(example.load(), clean)


def test_gzip_and_workbooks(example, assert_same, tmp_path):
    clean = example.load()
    packed = tmp_path / "links.CSV.gz"
    packed.write_bytes(gzip.compress(example.text("edges.csv").encode()))
    example.nodes.to_excel(tmp_path / "people.xlsx", index=False, startrow=2, startcol=1)
    assert_same(mg.load(nodes=tmp_path / "people.xlsx", edges=packed, label="topic"), clean)
    with pd.ExcelWriter(tmp_path / "both.xlsx") as book:
        example.edges.to_excel(book, sheet_name="Edges", index=False)
        example.nodes.to_excel(book, sheet_name="Nodes", index=False)
    assert_same(mg.load(tmp_path / "both.xlsx", label="topic"), clean)


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "07", "0", "00"],
        ["NA", "nan", "null", "None", "N/A"],
        ["12345678901234567890", "12345678901234567891", "99999999999999999999", "1", "2"],
        ["0704.0010", "704.001", "1e3", "1000", "1000.0"],
        ["+1", "1", "-1", "2", "3"],
        ["True", "TRUE", "true", "False", "FALSE"],
        ["#ai", "#ml", "#gnn", "#gat", "#numpy"],
        ["9007199254740993", "9007199254740992", "5", "-3", "10"],
    ],
    ids=lambda ids: ids[0],
)
def test_ids_stay_text(example, ids):
    example.write("nodes.csv", "id,topic\n" + "".join(f"{node},c{n % 2}\n" for n, node in enumerate(ids)))
    example.write("edges.csv", "from,to\n" + "".join(f"{a},{b}\n" for a, b in zip(ids, ids[1:], strict=False)))
    data = example.load(directed=True)
    assert sorted(data.ids) == sorted(ids)
    pairs = {(data.ids[a], data.ids[b]) for a, b in data.graph.edge_index.T if a != b}
    assert pairs == set(zip(ids, ids[1:], strict=False))


@pytest.mark.parametrize("late", ["007", "+7", "-07"])
def test_an_odd_id_far_down_stays_text_beside_numbers_with_exponents(example, late):
    ids, sizes = [*map(str, range(600)), late], ["1e-05", "2.5E+03", "0.5"]
    rows = (f"{node},c{n % 2},{sizes[n % 3]}\n" for n, node in enumerate(ids))
    example.write("nodes.csv", "id,topic,size\n" + "".join(rows))
    example.write("edges.csv", "from,to\n" + "".join(f"{a},{b}\n" for a, b in zip(ids, ids[1:], strict=False)))
    assert sorted(example.load().ids) == sorted(ids)


@pytest.mark.parametrize(("separator", "cell"), [(";", "1.{}50"), ("\t", "1,{}50"), (",", '"1,{}50"')])
def test_a_mark_that_could_separate_thousands_is_asked_about(example, separator, cell):
    rows = [["id", "size", "topic"], *([f"n{n:02}", cell.format(n % 2), "ab"[n % 3 % 2]] for n in range(60))]
    example.write("nodes.csv", "\n".join(map(separator.join, rows)))
    with pytest.raises(mg.MinigatError, match=r"line 2, column 'size'.*--decimal"):
        example.load()
    example.write("edges.csv", "from,to\nn00,n01\n")
    means = sorted(example.load(decimal=mark).preprocessing["features"][0]["mean"] for mark in ".,")
    assert means == pytest.approx([1.1, 1100], rel=0.02)


def test_another_encoding_can_be_named(example):
    example.nodes["topic"] = example.nodes.topic.replace({"grün": "зелёный"})
    example.write("nodes.csv", example.nodes.drop(columns="city").to_csv(index=False).encode("cp1251"))
    assert "зелёный" in example.load(encoding="cp1251").class_names


def read_table(text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table")).write_bytes(text.encode())
        return tables.read_text_table(text.encode(), path, Options(), (), [])


@pytest.mark.parametrize("late", ["0012", "+12", "x", "1.50", "99999999999999999999"])
def test_an_odd_id_far_down_keeps_its_spelling(late):
    rows = [f"{n},{n + 1}" for n in range(5000)] + [f"12,{late}"]
    assert list(map(str, read_table("\n".join(["from,to", *rows]))["to"])) == [row.partition(",")[2] for row in rows]


@pytest.mark.parametrize(("row", "cells"), [("1,2,3", "3 cells"), ("1", "1 cell")])
def test_a_ragged_row_far_down_is_seen(row, cells):
    with pytest.raises(mg.MinigatError, match=f"line 2050 has {cells}"):
        read_table("\n".join(["from,to", *["1,2"] * 2048, row, "1,2"]))


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lines_are_counted_in_a_table_of_whole_numbers(separator, ending):
    rows = [f"{n}{separator}{n + 1}" for n in range(600)]
    for gap, last_line in ([], 601), ([""], 602), (["  "], 602), (["# note"], 602):
        table = read_table(ending.join([*rows, *gap, f"7{separator}8", "", ""]))
        assert (len(table), table.index[-1], table["2"].dtype) == (601, last_line, np.int64)


@given(
    st.lists(st.text('ab1 ,;"\n\té.', min_size=1).map(lambda text: f"x{text}y"), min_size=3, max_size=8),
    st.sampled_from(",;\t"),
)
def test_any_quoted_text_comes_back(texts, separator):
    frame = pd.DataFrame({"id": np.arange(len(texts)), "name": texts, "label": "a"})
    assert list(read_table(frame.to_csv(index=False, sep=separator, quoting=csv.QUOTE_NONNUMERIC))["name"]) == texts


@pytest.mark.parametrize("text", ["id,x\nbb10a\n1,aβ,1\n", "\n½✅,1\n", "²№🔬,1\n"])
def test_valid_utf8_is_never_taken_for_another_encoding(example, text):
    assert read_utf8(example.write("odd.txt", text), None, []) == text.encode()
