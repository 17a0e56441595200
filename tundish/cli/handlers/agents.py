from __future__ import annotations

from tundish.cli.call import Call
from tundish.config.values import spell_duration
from tundish.inbox.agents import Agents, Story
from tundish.inbox.names import told_apart
from tundish.inbox.subscribers import USER, Subscriber, identify
from tundish.records import Agent, Item
from tundish.text import jsontext
from tundish.text.cuts import the_start
from tundish.text.invisible import escape_invisible

_WIDTH, _WIDEST_NAME = 100, 44


def agents(call: Call) -> None:
    inbox = call.open(Agents)
    if call.is_on("json"):
        lines = [
            jsontext.compact(vars(a)) for a in inbox.agents(call["agent"], all=call.is_on("all"))
        ]
    elif call["agent"] is not None:
        lines = _story(inbox.story(call["agent"]))
    else:
        lines = _table(inbox.agents(all=call.is_on("all")), inbox.now())
    if lines:
        call.print("\n".join(lines))


def _table(found: list[Agent], now: int) -> list[str]:
    person = identify(USER).name
    names = told_apart([Subscriber(a.subscriber, repo=a.repo, branch=a.branch) for a in found])
    theirs = [a.problems for a in found if a.subscriber != person]
    # In every row, it would leave no room for what stands.
    shared = [p for p in theirs[0] if all(p in each for each in theirs)] if theirs[1:] else []
    rows = [("AGENT", "STATE", "WAITING", "STANDING")] + [
        (_fitted(name, _WIDEST_NAME), _state(a, now), str(a.waiting), _standing(a, shared))
        for a, name in zip(found, names)
        if a.subscriber != person
    ]
    widths = [max(_columns(row[column]) for row in rows) for column in range(3)]
    lines = [_fitted("  ".join([*map(_padded, row, widths), row[3]]).rstrip()) for row in rows]
    if len(rows) == 1:
        lines = ["No agent is there. One shows here once its hooks have run: see tundish install"]
    lines += [escape_invisible(f"PROBLEM for all: {problem}") for problem in shared]
    for count in [a.waiting for a in found if a.subscriber == person and a.waiting]:
        what = "1 item waits" if count == 1 else f"{count} items wait"
        # Agents read this table too, and one that took "you" for itself would consume the mail.
        lines.append(f"{what} for the person, not for an agent: tundish pull --due --as {USER}")
    return lines


def _state(agent: Agent, now: int) -> str:
    age = "" if agent.since is None else spell_duration(max(now - agent.since, 0))
    return f"{agent.state} {age}".rstrip()


def _standing(agent: Agent, shared: list[str]) -> str:
    problems = [f"PROBLEM: {problem}" for problem in agent.problems if problem not in shared]
    return "; ".join([*problems, *agent.standing])


def _story(story: Story) -> list[str]:
    agent, now = story.agent, story.now
    wakes = {"paused": "at its cap on wakes, until your next prompt"}.get(agent.state) or (
        "can be woken" if agent.wakeable else "no waker waits for it"
    )
    more = [f"and {count} more" for count in [agent.waiting - len(story.waiting)] if count > 0]
    sections = {
        "Given": [
            _fitted(f"{spell_duration(max(now - at, 0))} ago  {_first_line(item, at)}", _WIDTH - 2)
            for at, item in story.given
        ],
        "Waiting": [_fitted(_first_line(item, now), _WIDTH - 2) for item in story.waiting] + more,
        "Standing": [_fitted(line, _WIDTH - 2) for line in agent.standing],
        "Problems": [escape_invisible(problem) for problem in agent.problems],
    }
    lines = [escape_invisible(f"{agent.name}: {_state(agent, now)}; {wakes}")]
    if agent.folder:
        lines.append(escape_invisible(f"{', '.join(agent.hosts) or 'seen'} in {agent.folder}"))
    for title, entries in sections.items():
        lines += [f"{title}:", *(f"  {entry}" for entry in entries)] if entries else []
    return lines


def _first_line(item: Item, now: int) -> str:
    from tundish.delivery.brief.form import brief_form
    from tundish.delivery.messages import text_of
    from tundish.text.secrets import read_masked

    text = text_of(item, now)
    if text is None:
        payload = jsontext.parse(item.payload_json)
        text = payload.get("text") if isinstance(payload, dict) else None
    if not isinstance(text, str):
        return brief_form(item).decode().partition("\n")[0]
    first = read_masked(lambda _: str(text), _WIDTH).partition("\n")[0]
    return f"[{item.queue}#{item.id}] {first}"


def _fitted(text: str, width: int = _WIDTH) -> str:
    return the_start(escape_invisible(text), width, _columns)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _columns(text))


def _columns(text: str) -> int:
    """How many it takes on a terminal."""
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(1 + (east_asian_width(each) in "WF") for each in text if not combining(each))
