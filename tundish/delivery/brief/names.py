"""What the usual names of fields say about them. Names are in snake case, and a role is a score."""

from __future__ import annotations

import re
from functools import lru_cache

EVENT = 100  # what happened
VERDICT = 96
TITLE = 92
WORDS = 90  # what a person wrote, or a program said
STATE = 84
PERSON = 78
NAME = 75
PLACE = 72  # to what, and where
CHANGE = 62
PAGE = 56  # a link for people
PLAIN = 46
TIME = 26
NOISE = 0


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _roles(names_by_role: dict[int, str]) -> dict[str, int]:
    return {name: role for role, names in names_by_role.items() for name in names.split()}


_BY_NAME = _roles(
    {
        EVENT: """action event event_type event_name event_key object_kind detail_type operation
            verb subtype alert_type notification_type activity transition""",
        VERDICT: "conclusion outcome result verdict resolution exit_code exitcode exit_status",
        TITLE: "title subject summary headline alertname alert_name alarm_name rule_name question",
        WORDS: """body text message msg comment note notes content description reason error errors
            err exception cause answer reply feedback detail details explanation problem
            log logs output stdout stderr trace traceback stack stacktrace excerpt""",
        STATE: """status state severity level priority urgency type kind phase health ok success
            passed failed""",
        PERSON: """user sender author actor username login user_name assignee reporter creator agent
            pusher committer reviewer requester member owner by customer caller""",
        PLACE: """repo repository project branch ref channel environment env service host hostname
            instance number iid key identifier path file filename line tag version job stage step
            pipeline workflow check test context culprit namespace cluster pod region target
            resource component app application monitor room topic label labels metric source""",
        NAME: "name full_name display_name",
        CHANGE: """from to old new previous current field from_string to_string value amount
            currency code count threshold attempt merged draft""",
        PAGE: """html_url web_url permalink target_url details_url short_url runbook_url link
            full_url build_url dashboard_url""",
        NOISE: """self href etag token secret signature nonce checksum digest avatar icon color
            gravatar locale timezone time_zone api_version schema mime_type author_association""",
    }
)
_BY_LAST_WORD = _roles(
    {
        EVENT - 10: "action event",
        TITLE - 10: "title subject summary",
        WORDS - 10: "message text body reason error description comment note log output",
        STATE - 8: "status state conclusion result severity",
        PERSON: "by user username login author actor reviewer",
        PLACE - 6: "branch ref namespace",
        CHANGE: "name number code type",
        TIME: "at time timestamp date ts created updated count order",
        NOISE: """id ids uuid guid url urls uri href token secret hash sha signature fingerprint
            avatar icon color template cursor""",
    }
)

# These only say how the thing above them is called, as in `status.name` and `user.login`.
LABELS = _roles(
    {
        0: "full_name path_with_namespace login username display_name",
        1: "name summary value title text",
        8: "key slug handle nickname real_name",
        20: "email email_address",
    }
)
# An event describes these at length, though it is rarely about them.
SURROUNDINGS = _set(
    """repo repository project organization org enterprise installation account workspace app team
    channel service license base head milestone source target"""
)
BOILERPLATE = _set(
    """links permissions headers authorizations reactions avatar_urls sdk modules contexts frames
    breadcrumbs config settings status_category escalation_policy verification metadata meta
    managed_fields webhook hook rendered"""
)
# These say nothing about what is in them, so they do not make it less likely to matter.
WRAPPERS = _set(
    """data event payload detail details object attributes object_attributes fields properties
    resource body message record records annotations alerts labels review"""
)
# Beneath a comment or a message, these hold its words.
AS_WRITTEN = _set("raw plain plain_text value")
NAMES_OF_WORK = _set("name test job step check branch ref head_branch source_branch path file")
LOGS = _set("log logs output stdout stderr trace traceback tail excerpt")
OLD = _set("from old previous prev prior before")
OLD_OR_NEW = OLD | _set("to new current next after")
TROUBLE = _set("failure failed fail error errored fatal critical firing timed_out")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@lru_cache(maxsize=2048)
def snake_case(name: str) -> str:
    return "_".join(_WORD.findall(name)).lower()


def role_of(name: str) -> int:
    if name in _BY_NAME:
        return _BY_NAME[name]
    if _BY_NAME.get(name.removesuffix("s")) in (PERSON, PLACE):
        return _BY_NAME[name[:-1]]
    return _BY_LAST_WORD.get(name.removesuffix("_value").rpartition("_")[2], PLAIN)
