import ast
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import minigat

TUTORIALS = Path(__file__).resolve().parents[2] / "tutorials"
SCRIPTS = sorted(TUTORIALS.glob("[0-9]*.py"))
PUBLIC_MODULES = ("equations", "graph", "models", "training", "datasets", "checks", "jit", "explain", "draw")

each_script = pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)


def run(*args, folder):
    """As on a server: no display, and output to a pipe that cannot take Greek letters."""
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, "-W", "error::UserWarning", "-W", "error::RuntimeWarning", *args]
    environment["PYTHONIOENCODING"] = "cp1252"
    finished = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="cp1252", timeout=900)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@each_script
def test_runs_alone_and_offline_and_leaves_nothing(script, tmp_path):
    shutil.copy(script, tmp_path)
    printed = run(Path(__file__).with_name("run_offline.py"), script.name, folder=tmp_path)
    assert printed.startswith("[figure]") and printed.count("[figure]") >= 2
    assert os.listdir(tmp_path) == [script.name]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_showing_a_figure_without_a_display_neither_blocks_nor_warns(tmp_path):
    assert "largest change" in run(TUTORIALS / "02_one_attention_head.py", folder=tmp_path)


def private_names(source):
    """What the source takes from minigat that is in no public `__all__`."""
    public = {f"minigat.{name}" for name in (*minigat.__all__, *PUBLIC_MODULES)}
    public |= {"minigat.arrays.Floats", "minigat.arrays.Index"}  # for kernels, as docs/kernels.md shows
    for module in PUBLIC_MODULES:
        public |= {f"minigat.{module}.{name}" for name in importlib.import_module(f"minigat.{module}").__all__}
    nodes, imported = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    used, private = set(imported.values()), set()
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, *rest = ast.unparse(node.value).split(".")
            owner = ".".join([imported.get(first, ""), *rest])
            if owner == "minigat" or owner.removeprefix("minigat.") in PUBLIC_MODULES:
                used.add(f"{owner}.{node.attr}")
            if node.attr.startswith("_") and not node.attr.endswith("__"):
                private.add(node.attr)
    return private | {name for name in used if name.startswith("minigat.") and name not in public}


@each_script
def test_uses_public_names_only(script):
    assert not private_names(script.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "source",
    [
        "from minigat.arrays import floats",
        "import minigat.jit.memory",
        "import minigat as mg; mg.datasets.named",
        "from minigat import equations as eq; eq.score",
        "features._derived",
    ],
)
def test_a_private_name_is_noticed(source):
    assert private_names(source)


@each_script
def test_has_a_title_assertions_questions_and_things_to_try(script):
    text = script.read_text(encoding="utf-8")
    assert text.startswith(f"# %% [markdown]\n# # {int(script.name[:2])}. ")
    assert re.search(r"^ *assert ", text, re.MULTILINE)
    assert text.count("**Question.**") == text.count("<summary>Answer</summary>") == text.count("</details>") > 0
    assert "__file__" not in text
    _, ending = text.split("# ## Things to try\n")
    assert len(re.findall(r"^# \d\. ", ending, re.MULTILINE)) in (2, 3)
    assert "# %%" not in ending


def test_the_line_by_line_tutorial_has_every_line_of_the_page_in_order():
    page = (TUTORIALS / "gat_on_one_page.py").read_text(encoding="utf-8")
    tutorial = iter((TUTORIALS / "15_gat_line_by_line.py").read_text(encoding="utf-8").splitlines())
    assert [line for line in page[page.index("Arrays = ") :].splitlines() if line and line not in tutorial] == []


def test_the_readme_lists_the_scripts_in_order():
    listed = re.findall(r"\]\((\d\w+\.py)\)", (TUTORIALS / "README.md").read_text(encoding="utf-8"))
    assert listed == [script.name for script in SCRIPTS]


def test_gat_on_one_page_is_one_page_and_comes_near_the_paper(tmp_path):
    page = TUTORIALS / "gat_on_one_page.py"
    text = page.read_text(encoding="utf-8")
    assert len(text.splitlines()) <= 120
    assert not private_names(text)
    assert float(re.search(r"test accuracy ([\d.]+)%", run(page, folder=tmp_path))[1]) >= 70
