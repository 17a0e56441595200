"""`hook`: answer a host's event with a due pull, but only where the text will reach the agent."""

from __future__ import annotations

from tundish import evaluator
from tundish.deadline import Deadline
from tundish.errors import InputError, NotFoundError, TundishError
from tundish.hints import Any, Callable
from tundish.hosts.adapter import END, FAILED, PROMPT, START, STOP, TOOL, Event, Host
from tundish.hosts.options import Options
from tundish.inbox.pull.part import Pulls
from tundish.inbox.sessions import Session
from tundish.inbox.subscribers import HERE, Subscriber, identify
from tundish.records import Batch, Delivery
from tundish.system import stdio
from tundish.system.alarm import Alarm
from tundish.text import jsontext
from tundish.text.encoding import decode

Deliver = Callable[[bytes, Deadline], None]  # prints before the commit, or raises

# Every host drops the output of a hook that it has timed out, so this one ends well before that.
DEADLINE_SECONDS = 2
_MOST_REPLY_BYTES = 9800  # with the greeting; hosts cut at about 10,000
_IDS_SHOWN = 5


def hook(host: Host, options: Options, deliver: Deliver) -> int:
    deadline = Deadline(DEADLINE_SECONDS)
    data = _read_stdin(deadline)
    if options.subscriber is None or (event := host.read(_parse(data))) is None:
        return 0
    evaluator.served_folders += filter(None, [event.folder])
    if options.wake:
        from tundish.hosts.waker import wait_and_wake

        return wait_and_wake(host, event, options.subscriber, options)
    if event.moment in (FAILED, END):
        return 0
    answer = _Answer(host, event, options, deadline, deliver)
    try:
        with Pulls(options.database, options.config) as inbox:
            answer.give(inbox, options.subscriber)
    except TundishError as fault:
        if isinstance(fault, NotFoundError) and options.subscriber == HERE:
            return 0  # It has nothing to join, as in most projects.
        if options.notify and event.moment == START and not answer.was_written:
            answer.write("", [str(fault)])
        raise
    return 0


class _Answer:
    def __init__(
        self, host: Host, event: Event, options: Options, deadline: Deadline, deliver: Deliver
    ) -> None:
        self._host = host
        self._event = event
        self._options = options
        self._deadline = deadline
        self._deliver = deliver
        self._greeting = ""
        self._notices: list[str] = []
        self.was_written = False

    def give(self, inbox: Pulls, name: str) -> None:
        event, is_here = self._event, name == HERE
        has_memory = is_here or event.moment != TOOL
        session = Session(inbox, event.session if has_memory else None, self._deadline)
        evaluator.served_folders += filter(None, [session.folder])
        self._remember(session, is_here)
        if event.follows_abandoned_session:
            from tundish.hosts.posts import dismiss

            dismiss(self._host.name, name, event.folder)
        folder = event.place(session.folder) if is_here else "."
        is_owed = event.needs_greeting or (event.moment == PROMPT and session.needs_greeting)
        greets = is_owed and event.takes_greeting
        if folder is None or not (event.takes_items or greets):
            if self._options.receipts and event.session and event.moment in (TOOL, STOP):
                inbox.confirm(event.session, self._deadline)
        else:
            subscriber = identify(name, folder)
            if greets:
                self._greet(inbox, subscriber)
            if event.takes_items:
                self._pull(inbox, subscriber)
        if event.moment == STOP and (notice := self._options.cap_notice(session.wakes)):
            self._notices.append(notice)  # If an item kept the agent going, its next stop tells.
        if not self.was_written and (self._greeting or self._notices):
            self.write(self._greeting, self._notices)
        if greets:
            session.note(needs_greeting=0)

    def write(self, text: str, notices: list[str]) -> None:
        self.was_written = True
        notice = "\n".join(f"tundish: {line}" for line in notices)
        reply = self._host.reply(self._event, text, notice)
        self._deliver(reply.encode(errors="replace") + b"\n", self._deadline)

    def _remember(self, session: Session, is_here: bool) -> None:
        event = self._event
        session.note(
            folder=event.home(session.folder) if is_here else session.folder,
            wakes=0 if event.is_from_person else session.wakes,
            needs_greeting=session.needs_greeting if event.takes_greeting else 1,
        )

    def _greet(self, inbox: Pulls, subscriber: Subscriber) -> None:
        from tundish.hosts.greeting import greeting
        from tundish.inbox import health

        self._greeting = greeting(self._host, inbox, subscriber, self._options, self._deadline)
        if self._options.notify:
            self._notices += health.missing_jq(inbox, subscriber.name, self._deadline)
            self._notices += health.stopped_publishers(inbox, self._deadline)

    def _pull(self, inbox: Pulls, subscriber: Subscriber) -> None:
        event, options = self._event, self._options
        budget = options.max_bytes
        if self._greeting and budget:
            budget = min(budget, _MOST_REPLY_BYTES - len(self._greeting.encode(errors="replace")))
        inbox.pull(
            None,
            subscriber,
            max_bytes=budget,
            only_items=event.moment == STOP,
            emit=self._emit,
            deadline=self._deadline,
            thorough=True,
            event=(event.session, event.moment) if options.receipts and event.session else None,
        )

    def _emit(self, delivery: Delivery) -> None:
        given = [_summary(batch) for batch in delivery.batches if batch.ids]
        if given and self._options.notify and self._host.notes_deliveries:
            self._notices.append(f"gave the agent {'; '.join(given)}")
        self.write(self._greeting + delivery.text, self._notices)


def _summary(batch: Batch) -> str:
    count = len(batch.ids)
    ids = ", ".join(f"#{item_id}" for item_id in batch.ids[:_IDS_SHOWN])
    rest = ", …" if count > _IDS_SHOWN else ""
    return f"{count} item{'s' * (count > 1)} from {batch.subscription} ({ids}{rest})"


def _read_stdin(deadline: Deadline) -> bytes:
    """All of it, even when it is not wanted: a host may take a broken pipe for a failure."""
    try:
        with Alarm(deadline.left()):
            return b"".join(stdio.read_pieces())
    except TimeoutError:
        raise InputError(f"no hook event ended on stdin within {DEADLINE_SECONDS} s") from None


def _parse(data: bytes) -> dict[str, Any]:
    try:
        fields = jsontext.parse(decode(data, errors="replace"))
    except ValueError as error:
        raise InputError(f"the hook event on stdin is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError("the hook event on stdin is not a JSON object")
    return fields
