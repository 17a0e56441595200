"""A slimmed module does what its source does, and loads less."""

import ast
import traceback

import pytest

from tundish.errors import UsageError
from tundish.launcher.slimming import slim

SOURCE = """from __future__ import annotations
from tundish.errors import UsageError
from tundish.config.values import MIB
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
else:
    half: int = MIB // 2
class Base:
    size: int
    def abstract(self) -> None:
        "A subclass has this."
        raise NotImplementedError
def refuse(value: Any = half) -> None:
    raise UsageError(str(value))
"""
SLIM = """from tundish.values import MIB
TYPE_CHECKING = False
half = MIB // 2
class Base:
    pass
def refuse(value=half):
    raise __import__("tundish.errors", None, None, "*").UsageError(str(value))
"""


def test_types_go_and_errors_are_imported_where_they_are_used():
    assert ast.unparse(slim(SOURCE)) == ast.unparse(ast.parse(SLIM))


def test_an_error_keeps_its_class_and_its_line():
    module = {}
    exec(compile(slim(SOURCE), "slim.py", "exec"), module)
    with pytest.raises(UsageError, match="524288") as raised:
        module["refuse"]()
    assert traceback.extract_tb(raised.tb)[-1].lineno == 15


@pytest.mark.parametrize(
    "hiding",
    [
        "quoted = 1",
        "def f(quoted): pass",
        "def quoted(): pass",
        "class quoted: pass",
        "from shlex import quote as quoted",
        "try: pass\nexcept OSError as quoted: pass",
    ],
)
def test_a_name_that_hides_such_an_import_fails_the_build(hiding):
    with pytest.raises(AssertionError, match="quoted"):
        slim(f"from tundish.text import quoted\n{hiding}")


def test_a_renamed_import_is_found_by_its_new_name():
    module = {}
    source = "from tundish.text import quoted as q\nresult = q('a')"
    exec(compile(slim(source), "slim.py", "exec"), module)
    assert module["result"] == '"a"'
