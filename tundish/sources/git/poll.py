"""One poll: judge this machine's folders, and publish what is news."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace

from tundish.config.values import GIT_SUBSCRIPTION
from tundish.errors import TundishError
from tundish.inbox.feeds import Feed, Problem, Update
from tundish.inbox.subscribers import Subscriber, checkout_of, of_checkout, short_name
from tundish.rules import make_rules
from tundish.sources import news
from tundish.sources.git.facts import fact_of, key_of, payload_of
from tundish.sources.git.verdicts import Conflict, Folder, Verdicts, judge
from tundish.sources.life import Outcome
from tundish.store.sources import ASIDE
from tundish.system import cache
from tundish.system.git import Checkout

_USED_WITHIN_SECONDS = 3 * 86400
_ATTEMPTS = 3
_NO_FACTS = "[]"
_TOO_MANY = "has too many untracked files to check them all for conflicts; add some to .gitignore"


def unattended(feed: Feed) -> Outcome:
    return poll(feed, lambda *_: None)


def poll(feed: Feed, on_item: Callable[[int, str], object]) -> Outcome:
    """`on_item` is given each new item's id and text."""
    rules = make_rules(feed.queue, {"auto": True, "select": "latest-per-key"})
    feed.offer_subscription(GIT_SUBSCRIPTION, rules)
    # Of two polls that disagree, neither knows which looked later. So the loser looks again.
    for _ in range(_ATTEMPTS):
        verdicts, is_disputed = _attempt(feed, on_item)
        if not is_disputed:
            break
    problems = [
        Problem(f"cannot look for conflicts of {short_name(folder.who)}: {why}", folder.who.name)
        for folder, why in verdicts.problems.items()
    ]
    advice = [
        Problem(f"{short_name(folder.who)} {_TOO_MANY}", folder.who.name, ASIDE)
        for folder in verdicts.crowded
    ]
    return Outcome(problems, unsaid=advice)


def _attempt(feed: Feed, on_item: Callable[[int, str], object]) -> tuple[Verdicts, bool]:
    places = [place for place in feed.places() if place.machine == feed.machine]
    folders = _folders(place.who for place in places if place.age <= _USED_WITHIN_SECONDS)
    prefix = f"{feed.machine} "
    present = {prefix + folder.who.name: folder.who for folder in folders}
    former = {s: Subscriber(name) for s, name in feed.subjects().items() if s == prefix + name}
    states = feed.states([feed.machine, *former, *present])  # first, so that no verdict is older

    revision, memory = states[feed.machine]
    verdicts = judge(folders, json.loads(memory or "{}"), _scratch_parent())
    updates = [Update(feed.machine, None, revision, json.dumps(verdicts.memory, sort_keys=True))]
    texts = {}
    for subject, who in {**former, **present}.items():
        revision, state = states[subject]
        if subject in present or state != _NO_FACTS:
            known, payloads = _news(feed, who, news.load(json.loads(state or _NO_FACTS)), verdicts)
            items = [(key, payload, False) for key, payload in payloads.items()]
            standing = {key: fact.standing for key, fact in known.items()}
            state = json.dumps(news.dump(known))
            updates.append(Update(subject, who, revision, state, items, standing))
            texts.update({(subject, key): str(each["text"]) for key, each in payloads.items()})
    published, disputed = feed.commit(updates)
    for item_id, subject, key in published:
        on_item(item_id, texts[subject, key])
    return verdicts, bool(disputed - {feed.machine})


def _scratch_parent() -> str:
    """Temporary files' own folder is last: a sandboxed agent could give git a config there."""
    writable = (path for path in (cache.folder(), "/var/tmp") if path and os.access(path, os.W_OK))
    return next(writable, None) or tempfile.gettempdir()


def _news(
    feed: Feed, who: Subscriber, known: news.Known, verdicts: Verdicts
) -> tuple[news.Known, dict[str, dict[str, object]]]:
    """What the agent will know, and by key the payloads that tell it."""
    undecided = {key_of(feed.machine, b) for a, b in verdicts.undecided if a.who.name == who.name}
    found: dict[str, list[Conflict]] = {}
    for conflict in verdicts.conflicts:
        key = key_of(feed.machine, conflict.other)
        if conflict.folder.who.name == who.name and not (key in undecided and key in known):
            found.setdefault(key, []).append(conflict)
    facts = {key: fact_of(key, conflicts, known.get(key)) for key, conflicts in found.items()}
    known, lost = news.recall(known, feed.given(who.name, known))
    told = news.compare(known, facts.values(), lost, undecided)
    # A file that leaves is no news, but is noted, as it may join again.
    kept = {f.key: replace(facts.get(f.key, f), is_given=f.is_given) for f in told.kept}
    payloads = {f.key: payload_of(f, f.key in facts) for f in (*told.closed, *told.opened)}
    return {**told.known, **kept}, payloads


def _folders(agents: Iterable[Subscriber]) -> list[Folder]:
    """Each goes by the branch that it is on now, which need not be the one that was seen there."""
    folders = []
    for path, seen in {who.folder: who for who in agents if who.folder}.items():
        try:
            checkout = checkout_of(path)
            if checkout.main_folder and os.fsdecode(checkout.folder) == path:
                folders.append(Folder(path, of_checkout(checkout), _repository(checkout)))
        except TundishError:  # Judging it will say what is wrong.
            folders.append(Folder(path, seen, (seen.repo or path).lower()))
    return sorted(folders)


def _repository(checkout: Checkout) -> str:
    """The same for all its clones, a clone of one of them included."""
    if checkout.origin and not checkout.host:
        source = checkout_of(os.fsdecode(b"/" + checkout.origin))
        checkout = (
            source if source.folder == b"/" + checkout.origin and source.main_folder else checkout
        )
    return os.fsdecode(checkout.origin.lower() or checkout.main_folder)
