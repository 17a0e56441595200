"""Taking out of a module, before it is compiled into an image, what a command need not load."""

from __future__ import annotations

import ast

# Many modules import from these, but most runs use little or none of that. They only define things,
# so it makes no difference when they are loaded.
_LOADED_ON_USE = (
    "tundish.system.alarm",
    "tundish.errors",
    "tundish.records",
    "tundish.store.engines.sqlite_faults",
    "tundish.text",
)


def slim(source: str) -> ast.Module:
    """The module without what is only for types, and with imports from _LOADED_ON_USE put off."""
    tree: ast.Module = _Slimmer().visit(ast.parse(source))
    return tree


class _Slimmer(ast.NodeTransformer):
    def __init__(self) -> None:
        self._put_off: dict[str, str] = {}  # for each name, the expression that imports it

    def generic_visit(self, node: ast.AST) -> ast.AST:
        for field in ("name", "asname", "arg"):
            self._refuse_to_hide(getattr(node, field, None))
        return super().generic_visit(node)

    def _refuse_to_hide(self, name: object) -> None:
        assert name not in self._put_off, f"{name} is both an import and another name"

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        if node.module == "__future__":
            return None
        if node.module not in _LOADED_ON_USE or node.col_offset:
            return self.generic_visit(node)
        module = f"__import__('{node.module}', None, None, '*')"
        self._put_off.update({a.asname or a.name: f"{module}.{a.name}" for a in node.names})
        return None

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            self._refuse_to_hide(node.id)
        if node.id not in self._put_off:
            return node
        expression = ast.parse(self._put_off[node.id], mode="eval").body
        for part in ast.walk(expression):
            ast.copy_location(part, node)
        return expression

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        node.returns = None
        return None if _is_abstract(node) else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.generic_visit(ast.copy_location(plain, node))

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        is_for_types = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
        if is_for_types:
            node.body = []
        self.generic_visit(node)
        return node.orelse if is_for_types else node


def _is_abstract(function: ast.FunctionDef) -> bool:
    """Whether it begins, after any docstring, with `raise NotImplementedError`."""
    body = function.body if ast.get_docstring(function) is None else function.body[1:]
    first = body[0] if body else None
    return isinstance(first, ast.Raise) and ast.unparse(first) == "raise NotImplementedError"
