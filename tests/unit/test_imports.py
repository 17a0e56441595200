"""Imports point one way, and at run time lead only to the standard library and jq."""

import ast
import functools
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tundish

PACKAGE = Path(tundish.__file__).parent

# A part may import only from later rows. Modules in no row are basics, which import only basics.
LAYERS = [
    {"__main__", "launcher"},
    {"cli", "hosts"},
    {"__init__"},
    {"inbox"},
    {"store", "evaluator", "intake", "config", "docs"},
    {"delivery"},
]
# The evaluator's wheel and the doctor ask the launcher where the running file is.
EXCEPTIONS = {("evaluator", "launcher"), ("hosts", "launcher"), ("hosts", "cli")}


@functools.cache
def nodes_of(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    return [node for path in paths for node in run_time_nodes(ast.parse(path.read_bytes()))]


def run_time_nodes(node):
    yield node
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from run_time_nodes(child)


PARTS = sorted(
    {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
)


def imports_of(part):
    """The other parts that it imports, and the modules from outside the package."""
    names = []
    for node in nodes_of(part):
        if isinstance(node, ast.Import):
            names += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape this test"
            names += [f"{node.module}.{alias.name}".split(".") for alias in node.names]
    inner = {name[-1] if len(name) == 1 else name[1] for name in names if name[0] == "tundish"}
    inner = {name if name in PARTS else "__init__" for name in inner}
    return inner - {part}, {name[0] for name in names} - {"tundish", "__future__"}


def depth(part):
    return next((n for n, layer in enumerate(LAYERS) if part in layer), None)


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_downwards(part):
    upwards = {
        other
        for other in imports_of(part)[0]
        if depth(other) is not None and (depth(part) is None or depth(other) <= depth(part))
    }
    assert {(part, other) for other in upwards} - EXCEPTIONS == set()


def test_delivery_has_no_sql_clock_or_io():
    assert imports_of("delivery")[1] == set()
    pure = {"errors", "jsontext", "records", "text", "values"}
    assert imports_of("delivery")[0] <= pure
    for part in pure:
        inner, outer = imports_of(part)
        assert inner <= pure and outer <= {"_json", "json", "re", "difflib"}, part
    names = {node.id for node in nodes_of("delivery") if isinstance(node, ast.Name)}
    assert names & {"open", "print", "input", "__import__"} == set()


def test_only_the_store_holds_sql():
    sql = re.compile(r"\b(SELECT .* FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET)\b", re.DOTALL)
    assert {
        part
        for part in PARTS
        for node in nodes_of(part)
        if isinstance(node, ast.Constant) and sql.search(str(node.value))
    } == {"store"}


def test_only_the_evaluator_needs_more_than_the_standard_library():
    modules = set().union(*(imports_of(part)[1] for part in PARTS))
    script = (
        "import importlib.util as u, sys; print(*(m for m in sys.argv[1:] if not u.find_spec(m)))"
    )
    without_packages = [sys.executable, "-I", "-S", "-c", script, *modules]
    assert subprocess.check_output(without_packages, text=True).split() == ["jq"]
    assert [part for part in PARTS if "jq" in imports_of(part)[1]] == ["evaluator"]
