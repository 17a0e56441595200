"""The jq programs that wrap a user's expression.

Each gives only strings, and catches its own errors: the wheel loses digits when it converts a
number, and can abort once an error has left jq. A result starts with VALUE or FAILURE.
"""

from __future__ import annotations

VALUE, FAILURE = "+", "!"

_FORBIDDEN = ["env", "input", "inputs", "halt", "halt_error", "halt_error(code)", "modulemeta"]
_TRAP = "_forbidden"
# jq drops a definition that nothing calls. So this compiles unless the expression calls one, and
# it leaves a field or a function of the user's own by the same name alone. After it, `import`
# and `include` are syntax errors.
_PRELUDE = "".join(f"def {name}: {name.partition('(')[0]}{_TRAP}; " for name in _FORBIDDEN) + "\n"
_ENV_DECOY = "$EnV"
_AS_TEXT = 'if type == "string" then . else tojson end'
_AS_LINES = 'reduce .[1:][] as $line (.[0] // ""; . + ("\\n" + $line))'  # `join` is quadratic.

# What follows the expression, for each use. Only the first output of a program is taken.
FILTER = '{} | select(.) | ""'
TEMPLATE = f"[{{}} | {_AS_TEXT}] | {_AS_LINES}"
PAYLOADS = f"[{{}} | tojson] | {_AS_LINES}"
KEY = f"first({{}}) | select(. != null) | {_AS_TEXT}"


def wrap(expression: str, use: str) -> str:
    return _program(_body(expression, use))


def for_rules(filter: str | None, template: str | None) -> str:
    """One program for both, since each compilation reads all of jq's library again.

    Its input comes from `to_filter` or `to_render`.
    """
    # Each is a function because jq limits the size of one.
    test = "def _test: " + _body("." if filter is None else filter, FILTER)
    render = "def _render: " + _body("." if template is None else template, TEMPLATE)
    return _program(f"{test}; {render}; if .[0] then .[1] | _test else .[1] | _render end")


def to_filter(document: str) -> str:
    return f"[true,{document}]"


def to_render(document: str) -> str:
    return f"[false,{document}]"


def _body(expression: str, use: str) -> str:
    # Two newlines end a last comment, even one that ends with a backslash.
    return use.replace("{}", f"(\n{expression}\n\n)")


def _program(body: str) -> str:
    result = f'try ({body} | "{VALUE}" + .) catch ("{FAILURE}" + ({_AS_TEXT}))'
    return f"{_PRELUDE}{{}} as $ENV | {result}"


def bare(expression: str) -> str:
    """For checking only. In parentheses `1) , (2` would compile, and renamed, $ENV does not."""
    return _PRELUDE + expression.replace("$ENV", _ENV_DECOY)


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
