"""The jq programs that wrap a user's expression.

A program's input is a context followed by documents, in one array. For each document it gives one
result: a string, an array of lines, null for nothing, or `{error}`. It gives no numbers and catches
its own errors, because the wheel loses digits when it converts a number, and can abort once an
error has left jq.
"""

from __future__ import annotations

from tundish.evaluator import jaq

VARIABLES = ("subscriber", "repo", "branch")

_FORBIDDEN = ["env", "input", "inputs", "halt", "halt_error", "halt_error(code)", "modulemeta"]
_TRAP = "_forbidden"
# jq drops a definition that nothing calls. So this compiles unless the expression calls one, and
# it leaves a field or a function of the user's own by the same name alone. After it, `import`
# and `include` are syntax errors.
_PRELUDE = "".join(f"def {name}: {name.partition('(')[0]}{_TRAP}; " for name in _FORBIDDEN)
_ENV_DECOY = "$EnV"
_BIND_VARIABLES = "as {" + ", ".join(f"${name}" for name in VARIABLES) + "}"

# What surrounds the expression, for each use. A step here costs about as much as a small filter.
FILTER = 'label $done | if {} then "", break $done else empty end, null'
TEMPLATE = "[{} | tostring]"
PAYLOADS = "[{} | tojson]"
KEY = "label $done | {}, null | (if . == null then . else tostring end), break $done"


def wrap(expression: str, use: str) -> str:
    return _program(expression, _for_each_document(expression, use))


def for_subscription(filter: str | None, template: str | None) -> str:
    """One program for both, since each compilation reads all of jq's library again.

    Its context holds the variables, and `render`, which chooses between the two.
    """
    # Each is a function because jq limits the size of one.
    test = _for_each_document("." if filter is None else filter, FILTER)
    render = _for_each_document("." if template is None else template, TEMPLATE)
    functions = [f"def _test: {test};", f"def _render: {render};"]
    if filter is None:
        functions.reverse()  # Only the first starts on line 1.
    choice = "if .[0].render then _render else _test end"
    return _program(f"{filter} {template}", f"{' '.join(functions)} {choice}")


def _for_each_document(expression: str, use: str) -> str:
    # Two newlines end a last comment, even one that ends with a backslash.
    body = use.replace("{}", f"({expression}\n\n)")
    return f".[1:][] | try ({body}) catch {{error: tostring}}"


def _program(source: str, body: str) -> str:
    """No newline comes before the body, so that `$__loc__` tells the expression's own line."""
    return f"{_PRELUDE}{jaq.definitions_for(source)} {{}} as $ENV | .[0] {_BIND_VARIABLES} | {body}"


def bare(expression: str, with_variables: bool = False) -> str:
    """For checking only. In parentheses `1) , (2` would compile, and renamed, $ENV does not."""
    variables = f"null {_BIND_VARIABLES} |" if with_variables else ""
    checked = expression.replace("$ENV", _ENV_DECOY)
    return f"{_PRELUDE}{jaq.definitions_for(expression)} {variables}\n{checked}"


def explain(message: str) -> str:
    """jq's complaint about a `bare` program, as one line about the user's expression."""
    import re

    cause = message.splitlines()[0].removeprefix("jq: error: ").replace(_ENV_DECOY, "$ENV")
    forbidden = re.match(
        rf"(\w+){_TRAP}/|(\$ENV) is not|syntax error, unexpected (import|include)\b", cause
    )
    if forbidden:
        word = "".join(forbidden.groups(""))
        return f"{word} is not allowed: an expression sees its input and nothing else"
    return re.sub(
        r" at <top-level>, line (\d+)(.*):$",
        lambda place: f" at line {max(int(place[1]) - 1, 1)}{place[2]}",
        cause,
    )
