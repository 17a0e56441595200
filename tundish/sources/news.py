"""Telling news from what is already known of a subject, for any source."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Generic, TypeVar


@dataclass(frozen=True)
class Fact:
    """Something that is true now. A source may add to it, and only these fields are remembered."""

    key: str
    marker: str  # When this changes, the fact is news again.
    headline: str
    about: Mapping[str, Any]  # the fields that its items have, the closing one too
    standing: str = ""  # its line in `agents` and the greeting, if it calls for work
    wakes: bool = True
    is_given: bool = False  # to its reader, so that the loss of its item no longer matters


Known = dict[str, Fact]  # the open facts that have been published, by key
_F = TypeVar("_F", bound=Fact)


@dataclass
class News(Generic[_F]):
    opened: list[_F]
    closed: list[Fact]
    kept: list[Fact]

    @property
    def known(self) -> Known:
        """Once this news has been told."""
        facts: list[Fact] = [*self.kept, *self.opened]
        return {fact.key: fact for fact in facts}


def recall(known: Known, given: Mapping[str, bool]) -> tuple[Known, set[str]]:
    """Note what `Feed.given` says of these facts. Also returns the keys whose items are gone."""
    had = {key: replace(known[key], is_given=True) for key in known if given.get(key)}
    return {**known, **had}, known.keys() - given.keys()


def compare(
    known: Known, facts: Iterable[_F], lost: Collection[str] = (), undecided: Collection[str] = ()
) -> News[_F]:
    """`lost` has the keys whose items are gone, and `undecided` those that were not looked at."""
    news: News[_F] = News([], [], [])
    unseen = dict(known)
    for fact in facts:
        told = unseen.pop(fact.key, None)
        if told is None or told.marker != fact.marker or (fact.key in lost and not told.is_given):
            news.opened.append(fact)
        else:
            standing = fact.standing and (told.standing or fact.standing)
            news.kept.append(replace(told, standing=standing))
    for told in unseen.values():
        (news.kept if told.key in undecided else news.closed).append(told)
    return news


def dump(known: Known) -> list[dict[str, Any]]:
    """As a part of a subject's state, which is JSON."""
    names = [field.name for field in fields(Fact)]
    return [{name: getattr(fact, name) for name in names} for fact in known.values()]


def load(dumped: Iterable[Mapping[str, Any]]) -> Known:
    return {fact["key"]: Fact(**fact) for fact in dumped}
