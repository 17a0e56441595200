from __future__ import annotations

from tundish.cli.call import Call
from tundish.errors import UsageError
from tundish.hints import Iterable
from tundish.inbox.items import DEFAULT_LIST_LIMIT, Items, check_listing
from tundish.inbox.subscribers import Subscriber, identify
from tundish.records import Item
from tundish.text import escape_controls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox.expressions import Expressions, Matches


def show(call: Call) -> None:
    if call["jq"] is not None:
        _print_lines(call, _expressions(call).query(call["id"], call["jq"], wait=call["wait"]))
        return
    from tundish.text import long_json

    call.print_pieces(
        long_json.indent(call.open(Items).show(call["id"], wait=call["wait"]).to_json())
    )


def list_(call: Call) -> None:
    limit = DEFAULT_LIST_LIMIT if call["limit"] is None else call["limit"]
    if call["queue"] is None:
        _list_queues(call, limit)
        return
    if call.is_on("brief") and call["template"] is not None:
        raise UsageError("--brief and --template both say how an item is printed, so give only one")
    which = {
        "key": call["key"],
        "unacked": call.is_on("unacked"),
        "subscription": call["subscription"],
        "limit": limit,
    }
    who = _subscriber(call)
    if call["filter"] is None:
        _print_items(call, call.open(Items).items(call["queue"], **which), who)
    else:
        matches = _expressions(call).matching(
            call["queue"], call["filter"], subscriber=who, **which
        )
        _print_items(call, matches, who)
        _report(call, matches)


def recall(call: Call) -> None:
    from tundish.inbox.recall import DEFAULT_RECALL_LIMIT, Recalls

    text = call.open(Recalls).recall(
        call["name"],
        call["as"],
        limit=DEFAULT_RECALL_LIMIT if call["limit"] is None else call["limit"],
        unacked=call.is_on("unacked"),
        max_bytes=call["max_bytes"],
    )
    _print_lines(call, text)


def _expressions(call: Call) -> Expressions:
    from tundish.inbox.expressions import Expressions

    return call.open(Expressions)


def _list_queues(call: Call, limit: int) -> None:
    check_listing(call.is_on("unacked"), call["subscription"], limit)
    for flag in ("key", "filter", "template", "brief"):
        if call[flag] not in (None, False):
            raise UsageError(f"--{flag} is about a queue's items: tundish list <queue> --{flag}")
    for queue, count in call.open(Items).queues().items():
        call.print(f"{escape_controls(queue)}\t{count}")


def _subscriber(call: Call) -> Subscriber | None:
    """Only an expression has a use for one, and `@here` fails outside a repository."""
    if call["as"] is None or (call["filter"] is None and call["template"] is None):
        return None
    return identify(call["as"])


def _print_items(call: Call, items: Iterable[Item], who: Subscriber | None) -> None:
    if call["template"] is not None:
        texts = _expressions(call).render(items, call["template"], subscriber=who)
    elif call.is_on("brief"):
        texts = map(call.open(Items).brief, items)
    else:
        texts = (item.to_json() for item in items)
    for text in texts:
        _print_lines(call, text)


def _print_lines(call: Call, text: str) -> None:
    if text:
        call.print(text.removesuffix("\n"))


def _report(call: Call, matches: Matches) -> None:
    call.warn(f"{len(matches.ids)} of {matches.examined} items matched")
    if matches.last_error:
        item_id, message = matches.last_error
        call.warn(
            f"the filter failed on {matches.errors} of them, "
            f"last on item {item_id}: {escape_controls(message)}"
        )
    if matches.lacks_subscriber:
        call.warn("$subscriber, $repo and $branch are null without --as")
