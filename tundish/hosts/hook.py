"""`hook`: answer a host's event with a due pull, but only where the text will reach the agent."""

from __future__ import annotations

from tundish import evaluator
from tundish.deadline import Deadline
from tundish.delivery.moments import END, FAILED, PROMPT, START, STOP, TOOL
from tundish.errors import InputError, NotFoundError, TundishError
from tundish.hints import Any, Callable
from tundish.hosts.adapter import Event, Host
from tundish.hosts.doubts import Doubt
from tundish.hosts.options import Options
from tundish.hosts.watch import Watch
from tundish.inbox.polls import Polls
from tundish.inbox.pull.part import Pulls
from tundish.inbox.sessions import Session
from tundish.inbox.subscribers import HERE, Subscriber, identify
from tundish.records import Batch, Delivery
from tundish.store.chores import AFTER_A_POLL, AT_FIRST_ITEM, AT_NEXT_PROMPT
from tundish.store.pending import Visit
from tundish.system import home, stdio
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
    # An aside settles nothing, and may run beside a prompt's hook, which would look failed to it.
    doubt, settles = Doubt(event.session), not event.is_an_aside
    if settles and event.moment in (START, PROMPT):
        doubt.begin()
    answer = _Answer(host, event, options, deadline, deliver)
    try:
        with Pulls(options.database, options.config) as inbox:
            answer.give(inbox, options.subscriber, settles and doubt.was_there)
    except TundishError as fault:
        is_told_now = options.notify and event.moment in (START, host.tells_at)
        if is_told_now and not answer.was_written and doubt.is_news(str(fault)):
            answer.notices.append(str(fault))
        answer.finish("")
        raise
    finally:
        if answer.watch:
            answer.watch.start()
    if settles and event.moment not in (FAILED, END):
        doubt.end()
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
        self._greeting = self._late_greeting = ""
        self._held_back: set[str] = set()
        self._greeting_left = 0
        self.notices: list[str] = []
        self.was_written = False
        self.watch: Watch | None = None

    def give(self, inbox: Pulls, name: str, is_in_doubt: bool) -> None:
        event, options, is_here = self._event, self._options, name == HERE
        has_memory = is_here or event.moment != TOOL
        session = Session(inbox, event.session if has_memory else None, self._deadline)
        evaluator.served_folders += filter(None, [session.folder])
        session.note(
            folder=event.home(session.folder) if is_here else session.folder,
            wakes=0 if event.is_from_person else session.wakes,
            needs_greeting=session.needs_greeting if event.takes_greeting else AT_NEXT_PROMPT,
        )
        if event.follows_abandoned_session:
            from tundish.hosts.posts import dismiss

            dismiss(self._host.name, name, event.folder)
        folder = event.place(session.folder) if is_here else "."
        if folder is None:
            return
        who, machine = identify(name, folder), home.machine()
        if options.sources() and event.moment != END:
            self.watch = Watch(inbox, options, machine)
            self._held_back = self.watch.look(who, self._deadline)
        if options.notify and event.moment == self._host.tells_at:
            self.notices += inbox.part(Polls).take_untold(machine, who.name, self._deadline)
        is_owed = event.moment == PROMPT and session.needs_greeting == AT_NEXT_PROMPT
        greets = (event.needs_greeting or is_owed) and event.takes_greeting
        if greets:
            self._greet(inbox, who, session)
        elif session.needs_greeting == AFTER_A_POLL and event.moment in (PROMPT, TOOL):
            self._end_greeting(inbox, who, session)
        visit = Visit(
            event.session or f"@{who.name}",  # Its state is kept all the same.
            event.moment,
            self._host.name,
            machine,
            who.folder or (event.moves_session and event.folder) or "",
            receipts=event.session is not None and not options.no_receipts,
            is_in_doubt=is_in_doubt,
            is_an_aside=event.is_an_aside,
            greet=lambda: self._greet_late(inbox, who),
        )
        try:
            self._pull(inbox, who, visit)
        except NotFoundError:
            if not is_here:  # A branch has nothing to join in most projects.
                raise
        if event.moment == STOP and (notice := options.cap_notice(session.wakes)):
            self.notices.append(notice)  # If an item kept the agent going, its next stop tells.
        self.finish(self._greeting)
        if self._greeting:
            session.note(needs_greeting=self._greeting_left)

    def finish(self, text: str) -> None:
        """Reply, unless that has been done or there is nothing to say."""
        if self.was_written or not (text or self.notices):
            return
        self.was_written = True
        notice = "\n".join(f"tundish: {line}" for line in self.notices)
        reply = self._host.reply(self._event, text, notice)
        self._deliver(reply.encode(errors="replace") + b"\n", self._deadline)

    def _greet(self, inbox: Pulls, who: Subscriber, session: Session) -> None:
        from tundish.inbox import health

        try:
            inbox.attend(who, self._deadline)
        except NotFoundError:
            session.note(needs_greeting=AT_FIRST_ITEM)
            return
        self._greet_late(inbox, who)
        self._greeting, self._late_greeting = self._late_greeting, ""
        if self._options.notify:
            self.notices += health.missing_jq(inbox, who.name, self._deadline)
            self.notices += health.stopped_publishers(inbox, self._deadline)

    def _greet_late(self, inbox: Pulls, who: Subscriber) -> None:
        """Have the greeting ready, for if there is an item to go with it."""
        from tundish.hosts.greeting import greeting

        if not self._greeting:
            doubted = self._doubted(who)
            self._greeting_left = AFTER_A_POLL if doubted else 0
            self._late_greeting = greeting(
                self._host, inbox, who, self._options, doubted, self._deadline
            )

    def _end_greeting(self, inbox: Pulls, who: Subscriber, session: Session) -> None:
        if self._event.takes_items and not self._doubted(who):
            from tundish.hosts.greeting import standing

            self._greeting = standing(inbox, who, self._deadline)
            if not self._greeting:
                session.note(needs_greeting=0)

    def _doubted(self, who: Subscriber) -> set[str]:
        """The queues whose standing facts must wait, also for a poll that is not yet due."""
        stale = self.watch.awaited(who.name, self._deadline) if self.watch else set()
        return self._held_back | stale

    def _pull(self, inbox: Pulls, who: Subscriber, visit: Visit) -> None:
        if not self._event.takes_items:
            inbox.attend(who, self._deadline, visit)
            return
        budget = self._options.max_bytes
        if self._greeting and budget:
            budget = min(budget, _MOST_REPLY_BYTES - len(self._greeting.encode(errors="replace")))
        inbox.pull(
            None,
            who,
            max_bytes=budget,
            only_items=visit.moment == STOP,
            emit=self._emit,
            deadline=self._deadline,
            thorough=True,
            event=visit,
            held_back=self._held_back,
        )

    def _emit(self, delivery: Delivery) -> None:
        given = [_summary(batch) for batch in delivery.batches if batch.ids]
        if given and self._options.notify and self._host.notes_deliveries:
            self.notices.append(f"gave the agent {'; '.join(given)}")
        self.finish((self._greeting or self._late_greeting * bool(given)) + delivery.text)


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
