"""Imports point one way, and heavy libraries stay where they are needed."""

import ast
import sys
from pathlib import Path

import pytest

import active_vision

ROOT = Path(active_vision.__file__).parent
BASE = {"errors", "storage", "tables"}
ENGINE = BASE | {"subspace", "imaging", "geometry", "turntables", "exploration"}
MAY_IMPORT = {
    "subspace": BASE,
    "imaging": BASE,
    "geometry": BASE,
    "turntables": BASE | {"imaging", "geometry"},
    "exploration": ENGINE,
    "recognition": ENGINE,
    "studies": ENGINE,
    "report": ENGINE | {"recognition", "studies"},
    "export": ENGINE | {"report"},
}
HOMES = {
    "matplotlib": "report",
    "jinja2": "report",
    "pybullet": "turntables/simulated",
    "trimesh": "turntables/simulated",
    "serial": "turntables/rig",
    "distributed": "studies",
    "click": "cli",
    "rich": "cli",
}


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, [*node.module.split("."), alias.name]) for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    used = {name[1] for _, name in imports(layer) if name[0] == "active_vision"}
    assert used
    assert used - {layer} <= MAY_IMPORT[layer]


def test_libraries_stay_at_the_edges():
    strays = [
        (path, name[0])
        for path, name in imports(".")
        if name[0] in HOMES and not path.is_relative_to(ROOT / HOMES[name[0]])
    ]
    assert strays == []


def test_the_engine_needs_numpy_and_scipy_only():
    used = {name[0] for path, name in imports("subspace") if path.name != "sklearn.py"}
    assert used - sys.stdlib_module_names <= {"active_vision", "numpy", "scipy"}


def test_the_loop_does_not_know_the_kind_of_turntable():
    kinds = {"simulated", "recorded", "rig"}
    assert [path for path, name in imports("exploration") if kinds & set(name)] == []
