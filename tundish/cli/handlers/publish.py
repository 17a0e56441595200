from __future__ import annotations

from tundish.errors import ClosedError, OutputError
from tundish.system import stdio

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tundish.cli.call import Call


def publish(call: Call) -> None:
    def print_ids(ids: list[int]) -> None:
        try:
            call.print("\n".join(map(str, ids)))
        except ClosedError:
            pass  # The items matter more than their ids.
        except OutputError as error:
            raise OutputError(f"{error}; items up to id {max(ids)} were published") from None

    chunks: Iterable[bytes]
    if call["payload"] is not None:
        chunks = [call["payload"].encode(errors="surrogateescape")]
    else:
        chunks = stdio.read_bursts() if call.is_on("each") else stdio.read_pieces()
    call.inbox.publish_input(
        call["queue"],
        chunks,
        print_ids,
        each=call.is_on("each"),
        text=call.is_on("text"),
        jq=call["jq"],
        key=call["key"],
        key_from=call["key_from"],
        dedupe=call["dedupe"],
    )
