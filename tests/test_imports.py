"""Imports point one way, lazy ones and those for annotations too, and lead only to the standard
library and jq.
"""

import ast
import functools
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tundish

PACKAGE = Path(tundish.__file__).parent

# A part may import only from later rows.
LAYERS = [
    {"__main__", "launcher"},
    {"cli"},
    {"setup"},
    {"hosts", "docs"},
    {"sources"},
    {"__init__"},
    {"inbox"},
    {"store", "evaluator", "intake"},
    {"delivery"},
    {"deadline", "records"},
    {"rules"},
    {"config"},
    {"system"},
    {"errors"},
    {"text"},
    {"hints"},
]
PURE = {
    *("_json", "collections", "difflib", "functools", "itertools", "json", "re", "typing"),
    *("unicodedata", "zlib"),
}
DEPTHS = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


PATHS = {name_of(path): path for path in sorted(PACKAGE.rglob("*.py"))}


def part_of(module):
    return [*module.split("."), "__init__"][1]


def modules_of(*parts):
    return [module for module in PATHS if part_of(module) in parts]


@functools.cache
def nodes_of(module):
    return list(ast.walk(ast.parse(PATHS[module].read_bytes())))


@functools.cache
def imports_of(module):
    names = set()
    for node in nodes_of(module):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape this test"
            members = [f"{node.module}.{alias.name}" for alias in node.names]
            names |= {member if member in PATHS else node.module for member in members}
    return names - {"__future__", module}


def own_imports(module):
    return imports_of(module) & PATHS.keys()


def outside_imports(module):
    return {name.partition(".")[0] for name in imports_of(module) - PATHS.keys()}


def importers_of(name):
    return {module for module in PATHS if name in outside_imports(module)}


@pytest.mark.parametrize("part", sorted({part_of(module) for module in PATHS}))
def test_imports_point_downwards(part):
    upwards = {
        (module, other)
        for module in modules_of(part)
        for other in own_imports(module)
        if part_of(other) != part and DEPTHS[part_of(other)] <= DEPTHS[part]
    }
    assert upwards == set()


def test_the_architecture_has_these_layers():
    page = (PACKAGE.parent / "docs/architecture.md").read_text().partition("| To add |")[0]
    rows = [set(re.findall(r"\w+", row)) for row in re.findall(r"(?m)^\| (`.*?`) \|", page)]
    assert rows == [layer - {"__main__"} for layer in LAYERS if layer != {"__init__"}]


def test_no_import_leads_back_to_where_it_began():
    order = graphlib.TopologicalSorter({module: own_imports(module) for module in PATHS})
    assert sorted(order.static_order()) == sorted(PATHS)


def test_delivery_has_no_sql_clock_or_io():
    reached, waiting = set(), modules_of("delivery")
    while waiting:
        reached.add(module := waiting.pop())
        waiting += own_imports(module) - reached - {"tundish.hints"}
    outside = set().union(*map(outside_imports, reached))
    assert outside <= PURE
    names = {node.id for module in reached for node in nodes_of(module) if type(node) is ast.Name}
    assert names & {"open", "print", "input", "__import__"} == set()


def test_only_the_store_holds_sql():
    sql = re.compile(r"\b(SELECT .* FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET)\b", re.DOTALL)
    assert {
        part_of(module)
        for module in PATHS
        for node in nodes_of(module)
        if isinstance(node, ast.Constant) and sql.search(str(node.value))
    } == {"store"}


def test_posix_is_kept_to_what_is_about_the_machine():
    assert set(map(part_of, importers_of("posix"))) == {"launcher", "system"}


def test_each_private_module_is_used_in_one_place():
    # The launcher runs before any of these can be imported.
    private = {name for module in PATHS for name in outside_imports(module) if name[0] == "_"}
    places = {name: importers_of(name) - set(modules_of("launcher")) for name in private}
    assert {name: modules for name, modules in places.items() if len(modules) > 1} == {}


def test_only_the_evaluator_needs_more_than_the_standard_library():
    modules = set().union(*map(outside_imports, PATHS)) - {"typing_extensions"}  # for mypy
    script = (
        "import importlib.util as u, sys; print(*(m for m in sys.argv[1:] if not u.find_spec(m)))"
    )
    without_packages = [sys.executable, "-I", "-S", "-c", script, *modules]
    assert subprocess.check_output(without_packages, text=True).split() == ["jq"]
    assert set(map(part_of, importers_of("jq"))) == {"evaluator"}
