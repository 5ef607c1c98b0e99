import ast
import sys
from pathlib import Path

import pytest

import minigat as mg

ROOT = Path(__file__).parents[2]
BELOW = {
    "io": set(),
    "jit": set(),
    "graph": {"jit"},
    "equations": {"jit", "graph"},
    "datasets": {"graph"},
    "models": {"jit", "graph", "equations"},
    "checks": {"graph", "equations", "models"},
    "training": {"jit", "graph", "equations", "models", "datasets"},
    "play": {"jit", "graph", "equations", "models", "datasets", "training", "explain"},
}
PACKAGES = {path.parent.name for path in ROOT.glob("minigat/*/__init__.py")} - {"io"}  # io is below everything


def imported_by(*paths):
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {f"{n.module}.{alias.name}" for n in nodes if isinstance(n, ast.ImportFrom) for alias in n.names}


@pytest.mark.parametrize("package", BELOW)
def test_imports_point_one_way(package):
    names = imported_by(*(ROOT / "minigat" / package).rglob("*.py"))
    used = {name.split(".")[1] for name in names if name.startswith("minigat.")} & PACKAGES
    assert used <= BELOW[package] | {package}


def test_the_maths_imports_only_numpy_and_scipy():
    paths = [path for name in ("equations", "graph", "models") for path in (ROOT / "minigat" / name).rglob("*.py")]
    used = {name.split(".")[0] for name in imported_by(*paths, ROOT / "minigat/training/adam.py")}
    assert used - sys.stdlib_module_names == {"minigat", "numpy", "scipy"}


def test_every_public_name_exists():
    assert all(getattr(mg, name) is not None for name in dir(mg))
