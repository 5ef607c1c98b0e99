"""Bad input is refused with its place, or handled and reported."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import minigat as mg
from minigat.datasets.own import files

REFUSED = [
    ("edges.csv", "n01,ghost,1", r"edges.csv, line 7, column 'target': 'ghost'.*--unknown-nodes"),
    ("edges.csv", ",n01,1", r"edges.csv, line 7, column 'source' is empty"),
    ("edges.csv", "n01,n02,", r"edges.csv, line 7, column 'weight'.*missing"),
    ("edges.csv", "n01,n02,heavy", r"edges.csv, line 7, column 'weight': 'heavy' is not a number"),
    ("nodes.csv", "n01,30,1.5,Oslo,red", r"nodes.csv, line 7, column 'id'.*'n01' is already on line 3"),
    ("nodes.csv", ",30,1.5,Oslo,red", r"nodes.csv, line 7, column 'id' is empty"),
    ("nodes.csv", "n05,old,1.5,Oslo,red", r"nodes.csv, line 7, column 'age': 'old' is not a number"),
    ("nodes.csv", "n05,30,inf,Oslo,red", r"nodes.csv, line 7, column 'balance'"),
    ("nodes.csv", "n05,30,1.5,Oslo", r"nodes.csv, line 7 has 4 cells, not 5.*column 'topic' is missing"),
    ("nodes.csv", "n05,30,1,5,Oslo,red", r"nodes.csv, line 7 has 6 cells, not 5.*column 6"),
    ("nodes.csv", 'n05,30,1.5,Oslo,"red', r"nodes.csv, line 7.*quote"),
]


@pytest.mark.parametrize(("name", "line", "message"), REFUSED)
def test_refused_with_file_line_and_column(example, name, line, message):
    example.replace_line(name, 7, line)
    with pytest.raises(mg.MinigatError, match=message):
        example.load()


@pytest.mark.parametrize("row", ["n01,ghost,1", "n01,n02", "n01,n02,1,1", "n01,n02,x", 'n01,"n02,1'])
def test_lines_are_counted_past_titles_comments_and_empty_rows(example, row):
    rows = [
        "Title",
        "",
        "source,target,weight",
        "# note",
        ",,",
        *["n01,n02,1", "n02,n03,2", ""] * 400,
        row,
        "n04,n05,1",
    ]
    example.write("edges.csv", "\r\n".join(rows))
    with pytest.raises(mg.MinigatError, match=r"edges.csv, line 1206\b"):
        example.load()


def test_two_stray_quotes_do_not_swallow_the_rows_between(example):
    example.replace_line("nodes.csv", 7, 'n05,30,1.5,"Oslo,red')
    example.replace_line("nodes.csv", 9, 'n07,30,1.5,"Oslo,red')
    with pytest.raises(mg.MinigatError, match="line 7, column 4: a quote is left open"):
        example.load()


@pytest.mark.parametrize("content", ["", "\n \n", "# nothing\n", "id,topic\n"])
@pytest.mark.parametrize("name", ["nodes.csv", "edges.csv"])
def test_an_empty_file(example, name, content):
    example.write(name, content)
    with pytest.raises(mg.MinigatError, match=f"{name} (is empty|has a header but no rows)"):
        example.load()


@pytest.mark.parametrize("cell", ["", "NA", "n/a"])
def test_a_missing_feature_becomes_the_mean_and_is_reported(example, cell):
    example.replace_line("nodes.csv", 7, f"n05,{cell},1.5,Oslo,red")
    data = example.load()
    assert data.features[5, data.feature_names.index("age")] == 0
    assert any("1 missing value" in note and "line 7, column 'age'" in note for note in data.notes)


def test_unknown_nodes_can_be_added_or_skipped(example):
    edges = example.load().graph.num_edges
    example.write("edges.csv", example.text("edges.csv") + "n01,ghost,1\n")
    added, skipped = example.load(unknown_nodes="add"), example.load(unknown_nodes="skip")
    assert added.ids[0] == "ghost" and added.labels[0] == -1 and added.graph.num_edges == edges + 3
    assert skipped.graph.num_edges == edges
    assert all("line 182, column 'target'" in repr(data) for data in (added, skipped))


@pytest.mark.parametrize("row", ["Total,2900,15.5,,", "#n60,30,1.5,Oslo,red"])
def test_totals_and_a_row_commented_out_do_not_pass_for_nodes(example, row):
    example.write("nodes.csv", example.text("nodes.csv") + row)
    with pytest.raises(mg.MinigatError, match="line 62.*totals.*--id"):
        example.load()
    assert example.load(id="id").num_nodes == 61


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "colour"}, "no column 'colour' for --label.*age, balance"),
        ({"features": "topic"}, "is the label"),
        ({"features": "age,height"}, "no column 'height' for --features"),
        ({"ignore": "height"}, "no column 'height' for --ignore"),
        ({"source": "target", "target": "target"}, "both the column"),
        ({"features": "absent.npy"}, "cannot read absent.npy"),
        ({"lable": "topic"}, "unknown option 'lable'"),
        ({"task": "clustering"}, "task must be one of"),
        ({"encoding": "klingon"}, "klingon"),
    ],
)
def test_wrong_options(example, options, message):
    with pytest.raises(mg.MinigatError, match=message):
        example.load(**options)


def test_options_that_do_not_apply_are_not_ignored():
    with pytest.raises(mg.MinigatError, match="--label is for tables"):
        mg.load("cora", label="topic")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("nodes.csv.gz", gzip.compress(b"id,topic\n" * 1000)[:40]),
        ("nodes.csv.gz", b"id,topic\n"),
        ("nodes.xlsx", b"id,topic\n"),
        ("nodes.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("features.npy", b"\x93NUMPY\x01\0"),
        ("features.npz", b"PK\x03\x04"),
        ("features.json", b'{"n00": [1, 2'),
        ("features.json", b'{"n00": [1], "n00": [2]}'),
        ("features.json", b'{"n00": ["one"]}'),
        ("features.json", b'{"stranger": [1]}'),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_damaged_and_foreign_files(example, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(mg.MinigatError, match=name):
        example.load(**{name.partition(".")[0]: tmp_path / name})


def test_the_limit_on_unpacked_size(example, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1 << 16)
    packed = example.write("more.gz", gzip.compress(b"n01,n02\n" * 10_000))
    with pytest.raises(mg.MinigatError, match="more than the limit"):
        example.load(edges=packed)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce a cap on address space")
def test_claims_of_size_are_refused_under_a_memory_cap(example, tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    (tmp_path / "features.npy").write_bytes(header.getvalue())
    nothing = np.zeros(0, int)
    np.savez(tmp_path / "features.npz", format="coo", shape=[10**11, 5], data=nothing, row=nothing, col=nothing)
    (tmp_path / "features.json").write_text('{"n00": [99999999999]}')
    (tmp_path / "edges.csv.gz").write_bytes(gzip.compress(b"1,2\n" * (1 << 20)) * 2000)
    with zipfile.ZipFile(tmp_path / "nodes.xlsx", "w") as book:
        book.writestr("xl/sharedStrings.xml", "")
        book.filelist[0].file_size = 1 << 40
    script = """if True:
        import pathlib, re, resource, sys, pandas, minigat as mg
        mg.load(sys.argv[1])
        used = 1024 * int(re.search(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[1])
        resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
        for path in sorted(pathlib.Path().glob("*.*")):
            try:
                mg.load(sys.argv[1], **{path.name.partition(".")[0]: path})
            except mg.MinigatError as error:
                print(error)
    """
    done = subprocess.run([sys.executable, "-c", script, example.folder], cwd=tmp_path, capture_output=True, text=True)
    causes = [
        "edges.csv.gz needs about",
        "features.json claims",
        "claims the shape",
        "features.npz claims",
        "the limit",
    ]
    assert done.returncode == 0, done.stderr
    assert all(cause in line for cause, line in zip(causes, done.stdout.splitlines(), strict=True)), done.stdout


@pytest.mark.parametrize("other", ["[2]", "[2, 3]"])
def test_an_index_beyond_64_bits_is_refused_for_its_size(example, other):
    example.write("features.json", f'{{"n00": [1, {10**30}], "n01": {other}}}')
    with pytest.raises(mg.MinigatError, match="features.json claims 2 rows"):
        example.load()


def test_a_bad_first_row_does_not_pass_for_a_header(tmp_path):
    (tmp_path / "edges.csv").write_text("0,ghost\n1,2\n0,1\n")
    with pytest.raises(mg.MinigatError, match="line 1, column '2': 'ghost'"):
        mg.load(nodes={"id": [0, 1, 2], "label": list("aba")}, edges=tmp_path / "edges.csv")
