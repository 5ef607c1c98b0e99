"""start, check, hint, train and submit."""

import contextlib
import json
import re
import subprocess
import sys
import time
import zipfile
from functools import partial

import numpy as np
import pytest
from wheel.wheelfile import WheelFile

import minigat
from minigat.lab import training
from minigat.lab.checking import running
from minigat.lab.checking.source import attempts, read_source
from minigat.lab.course.materials import WHEEL
from minigat.lab.exercises import EXERCISES, choose


@pytest.fixture
def nbformat():
    return pytest.importorskip("nbformat", exc_type=ImportError, reason="it does not load under Wine 8")


def test_start_never_overwrites(cli, workspace):
    (workspace / "lab1.py").write_text("# mine")
    (workspace / "lab2.py").unlink()
    assert cli("lab", "start", workspace, "--json").json["written"] == ["lab2.py"]
    assert (workspace / "lab1.py").read_text() == "# mine"


def test_the_handouts_come_with_their_figures(workspace):
    shown = {
        name for page in workspace.glob("*.md") for name in re.findall(r"!\[.+\]\((.+)\)", page.read_text("utf-8"))
    }
    assert len(shown) == 7 and all((workspace / name).read_bytes().startswith(b"\x89PNG") for name in shown)


def test_a_new_workspace_is_all_to_do(cli, workspace):
    done = cli("lab", "check", "--json")
    assert done.status == 1 and [one["status"] for one in done.json["exercises"]] == ["todo"] * len(EXERCISES)
    assert "nothing to submit" in cli("lab", "submit").err


def test_check_names_the_mistake(cli, workspace, answer):
    (workspace / "lab1.py").write_text(answer("row_sums", "edge_softmax:no-maximum"), "utf-8")
    (workspace / "lab1 backup.py").write_text(answer("row_sums:heads-summed"), "utf-8")
    assert cli("lab", "check", "row_sums").status == 0
    done = cli("lab", "check", "edge_softmax", "--json")
    assert done.json["exercises"][0]["mistake"] == "no-maximum" and "NaN" not in done.out
    assert "Smallest failing graph: 1 node" in done.err


def test_json_has_the_line_at_fault_or_null(cli, workspace, answer):
    text = answer("dropout", "elu_backward").replace("/ (1 - rate)", "* (1 - rate)")
    (workspace / "lab3.py").write_text(text, "utf-8")
    lines = {one["exercise"]: one["line"] for one in cli("lab", "check", "lab3", "--json").json["exercises"]}
    assert text.split("\n")[lines.pop("dropout") - 1] == "    return x * keep * (1 - rate)"
    assert set(lines.values()) == {None}


@pytest.mark.parametrize(
    "saved", [lambda b: b"\xef\xbb\xbf" + b, lambda b: b.replace(b"\n", b"\r\n"), lambda b: b.replace(b"    ", b"\t")]
)
def test_files_as_editors_save_them(saved, cli, workspace, answer):
    (workspace / "lab3.py").write_bytes(saved(answer("adam_step").encode()))
    assert cli("lab", "check", "adam_step").status == 0


def test_mistaken_commands_name_the_cause(cli, workspace, monkeypatch):
    assert "did you mean edge_softmax" in cli("lab", "check", "edge_softmx").err
    assert "one exercise" in cli("lab", "check", "--debug").err
    (workspace / "minigat-lab.json").write_text('{"format": 2}')
    assert "format 2" in cli("lab", "check").err
    monkeypatch.chdir(workspace.parent)
    done = cli("lab", "check")
    assert done.status == 2 and "lab start" in done.err


def test_hints_grow(cli, workspace, answer):
    (workspace / "lab1.py").write_text(answer("build_csr"), "utf-8")
    seen = [cli("lab", "hint", "--json").json for _ in range(4)]
    assert [(one["exercise"], len(one["hints"])) for one in seen] == [("row_sums", n) for n in (1, 2, 3, 3)]


def command(*args):
    return [sys.executable, "-m", "minigat", "lab", *args]


def test_debug_stops_once_inside_a_kernel(workspace, answer):
    text = answer("aggregate:own-features").replace("    return out", "    breakpoint()\n    return out")
    (workspace / "lab1.py").write_text(text, "utf-8")
    done = subprocess.run(
        command("check", "aggregate", "--debug"), input=b"p 'nodes', len(Wh)\nc\n", capture_output=True
    )
    assert done.stdout.count(b"(Pdb)") == 2 and b"('nodes', 2)" in done.stdout and b"own-features" in done.stdout


def test_watch_checks_again_after_a_save(workspace, answer):
    arguments = command("check", "dropout", "--watch", "--json")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["passed"] == 0
            (workspace / "draft").write_text(answer("dropout"), "utf-8")
            for _ in range(100):  # Windows refuses at a moment when the watcher is looking at the file
                with contextlib.suppress(PermissionError):
                    (workspace / "draft").replace(workspace / "lab3.py")
                    break
                time.sleep(0.05)
            assert json.loads(watcher.stdout.readline())["passed"] == 1
        finally:
            watcher.kill()


def test_checking_compiles_nothing_of_ours(workspace, answer):
    (workspace / "lab1.py").write_text(answer("edge_softmax"), "utf-8")
    script = "import sys; from minigat.cli.main import main; assert not main(['lab', 'check', 'edge_softmax'])"
    subprocess.run([sys.executable, "-c", f"{script}; assert not {{'numba', 'scipy'}} & set(sys.modules)"], check=True)


def test_submit_holds_the_labs_and_their_helpers(cli, workspace):
    (workspace / "lab3.py").write_text("from tools import scale\ndef dropout(x, k, r): return x * k * scale(r)\n")
    (workspace / "tools.py").write_text("def scale(rate): return 1 / (1 - rate)\n")
    (workspace / "diary.py").write_text("# private\n")
    assert cli("lab", "submit", "--json").json["passed"] == 1
    with zipfile.ZipFile(workspace / "submission.zip") as archive:
        assert sorted(archive.namelist()) == [*(f"lab{n}.py" for n in "1234"), "minigat-lab.json", "tools.py"]
        assert json.loads(archive.read("minigat-lab.json"))["format"] == 1
    assert cli("lab", "submit").status == 0
    (workspace / "photos.zip").write_text("mine")
    assert cli("lab", "submit", "--out", "photos.zip").status == 2 and (workspace / "photos.zip").read_text() == "mine"
    (workspace / "lab4.py").write_text("def dropout(x, k, r): return x\n")
    assert "different versions of dropout" in cli("lab", "submit").err


@pytest.mark.parametrize("model", ["gat", "gatv2"])
def test_training_with_every_solution_is_training_with_the_engine(model):
    """So the training exercises and the adapters cannot drift from it either."""
    own, called = {}, set()
    for name in set(training.USED[model]) - {"build_csr"}:
        (exercise,) = choose(name)
        function = exercise.vectorised or exercise.solution
        own[name] = lambda *args, name=name, function=function: called.add(name) or function(*args)
    data, settings = minigat.load("cora"), {"model": model, "epochs": 3, "receptive_fields": False}
    ours = minigat.train(
        data, steps=training.steps_from(own), optimizer=partial(training.OwnAdam, own["adam_step"]), **settings
    )
    engines = minigat.train(data, **settings)
    assert called == set(own)
    np.testing.assert_allclose(ours.history.train_loss, engines.history.train_loss, rtol=1e-5)
    for name, value in engines.model.params.items():
        assert np.isclose(ours.model.params[name], value, atol=1e-5).mean() > 0.99, name


def test_train_says_which_are_yours_and_names_a_slow_one(cli, workspace, answer, monkeypatch):
    text = answer("build_csr", "elu_backward", "dropout:scale-missing", "row_sums")
    slow = "import time\n    time.sleep(0.2 * (out.size > 1000))\n    return d_out * np.where"
    (workspace / "lab1.py").write_text(text.replace("return d_out * np.where", slow), "utf-8")
    monkeypatch.setattr(training, "SLOW", 0.19)
    done = cli("lab", "train", "--epochs", 2, "--json")
    assert done.json["yours"] == ["build_csr", "elu_backward"] and "elu_backward" in done.json["slow"]
    assert "because yours fail their check: dropout" in done.err
    assert done.err.index("will take about") < done.err.index("elu_backward is slow") < done.err.index("Test accuracy")
    assert "dropout" in cli("lab", "train", "--epochs", 1, "--keep-wrong", "--json").json["yours"]


def test_a_notebook_from_its_stubs_to_its_grade(nbformat, cli, tmp_path, other_ways):
    import nbclient

    folder = tmp_path / "notebooks"
    cli("lab", "start", folder, "--notebooks")
    notebook = nbformat.read(folder / "lab3.ipynb", 4)
    nbformat.validate(notebook)
    assert "](data:image/png;base64,iVBOR" in notebook.cells[0].source  # on Colab it has no files beside it
    source = read_source("answers.py", other_ways.encode())
    for exercise in choose("lab3")[1:]:
        (cell,) = [cell for cell in notebook.cells if f"def {exercise.name}(" in cell.source]
        cell.source = "\n".join(piece.text for piece in attempts([source], exercise)[0].pieces)
    more = [
        "import nump as np",
        "lab.check(elu_backward)",
        "%time x = np.ones(3)\n!echo hello",
        "lab.hint(dropout)",
        "lab.train(dropout, adam_step, epochs=2)",
    ]
    more.append("def other():\n    def elu_backward(out, d_out): return x\n    lab.check(elu_backward)\nother()")
    notebook.cells += [nbformat.v4.new_code_cell(text) for text in more]
    nbclient.NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": folder}}).execute()
    said = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", []))
    assert said.count("ok      ") == 6 and "to do   cross_entropy\n" in said
    assert all(words in said for words in ("Hint 1 of 3", "Yours: dropout, adam_step", "the notebook's variable x"))

    notebook.cells = [cell for cell in notebook.cells if "nump as" not in cell.source]
    (tmp_path / "class").mkdir()
    nbformat.write(notebook, tmp_path / "class" / "kim_lab3.ipynb")
    graded = cli("lab", "grade", tmp_path / "class", "--out", tmp_path / "grades", "--json", "--trusted")
    graded = graded.json["students"]
    assert graded["kim"]["total"] == 25 and not graded["kim"]["review"]


def test_loading_leaves_numpy_empty_alone_outside_a_check():
    text = "import numpy as np\ndef g(): return np.empty(2)"
    job = running.Job({"": [("lab.py", 1, text)]}, "g", (), False, "", 12345)
    assert running.load(job, "serial")["g"]().tolist() == [12345, 12345]
    assert "empty" in running.load(job, "train")["g"].__code__.co_names


def test_the_install_cell_takes_a_wheel_that_the_browser_renamed(nbformat, cli, tmp_path, monkeypatch):
    cli("lab", "start", tmp_path, "--notebooks")
    monkeypatch.chdir(tmp_path)
    (tmp_path / WHEEL).rename(tmp_path / WHEEL.replace(".whl", " (1).whl"))
    cell = next(cell.source for cell in nbformat.read("lab1.ipynb", 4).cells if "%pip" in cell.source)
    installed = []
    with monkeypatch.context() as patch:
        patch.setattr("importlib.util.find_spec", lambda name: None)
        exec(re.sub(r"%pip install --quiet (.*)", r"installed.append('\1')", cell), {"installed": installed})
    with WheelFile(*installed) as wheel:  # it refuses a name that is not a wheel's, and checks each file's digest
        assert wheel.read("minigat/__init__.py") and not [name for name in wheel.namelist() if "answers.md" in name]
