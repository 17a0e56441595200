"""What jaq has and jq lacks, so that expressions written for the Rust tundish keep working."""

from __future__ import annotations

_TYPE_TESTS = {
    f"is{kind}": f'def is{kind}: type == "{kind}";'
    for kind in ("string", "number", "boolean", "array", "object")
}

# A list for each match: the whole of it, then each group that took part.
_MATCHES = """
def matches($re; $flags): [
    match($re; $flags)
    | [., (.captures[] | select(.string != null))]
    | map({offset, length, string} + if .name then {name} else {} end)
];
"""

_FROM_DATE = r"""
def _from_utc: fromdateiso8601;
def _from_parts:
    ("\(.day)T\(.time):00Z" | _from_utc)
    + (.seconds // 0 | tonumber)
    - ("\(.sign // "")1" | tonumber)
    * ((.hours // 0 | tonumber) * 3600 + (.minutes // 0 | tonumber) * 60);
def fromdateiso8601:
    . as $text | try _from_utc catch (
        . as $error
        | $text
        | (strings | capture(
            "^(?<day>[0-9-]+)[Tt ](?<time>[0-9]+:[0-9]+)"
            + "(:(?<seconds>([0-5][0-9]|60)([.][0-9]+)?))?"
            + "([Zz]|(?<sign>[+-])(?<hours>[01][0-9]|2[0-3])(:?(?<minutes>[0-5][0-9]))?)$"
        ) | _from_parts) // error($error)
    );
def fromdate: fromdateiso8601;
"""

# jq reads %z and drops it. The offset is that stretch of the text without which the rest still
# parses, and the result is in UTC, as `mktime` and `todate` take it to be.
_STRPTIME = r"""
def _strptime($format): strptime($format);
def _offset($format):
    . as $text
    | ($format | split("%%") | map(split("%z") | join(" \u0001")) | join("%%")) as $marked
    | select($marked != $format and ($format | contains("%s") | not))
    | match("([+-])([0-9]{2})(?::?([0-9]{2}))?"; "g")
    | select($text[:.offset] + "\u0001" + $text[.offset + .length:] | try _strptime($marked))
    | [.captures[].string] as [$sign, $hours, $minutes]
    | ($sign + "60" | tonumber) * (($hours | tonumber) * 60 + ($minutes // 0 | tonumber));
def strptime($format):
    _strptime($format) as $time
    | (first(_offset($format)) // 0) as $offset
    | $time
    | if $offset == 0 then . else (mktime - $offset | gmtime) + .[8:] end;
"""

_DEFINITIONS = {**_TYPE_TESTS, "matches": _MATCHES, "fromdate": _FROM_DATE, "strptime": _STRPTIME}


def definitions_for(source: str) -> str:
    """Those that the source names, on one line. The others would only slow its compilation."""
    named = (definition for name, definition in _DEFINITIONS.items() if name in source)
    return " ".join(named).replace("\n", " ")
