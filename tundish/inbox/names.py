"""Which agent a person or another agent means, in any of the ways that they may write it."""

from __future__ import annotations

from tundish.config import values
from tundish.errors import NotFoundError, UsageError
from tundish.inbox.subscribers import (
    HERE,
    USER,
    Subscriber,
    checkout_of,
    identify,
    of_checkout,
    short_name,
)
from tundish.store import places, subscriptions
from tundish.store.engine import Engine
from tundish.system.git import Checkout, has_branch, is_in_submodule
from tundish.text import quoted

_MOST_LISTED = 20


def find_agent(db: Engine, written: str | Subscriber) -> Subscriber:
    if isinstance(written, Subscriber) or written in (HERE, USER):
        return _or_its_project(db, identify(written))
    values.check_agent(written)
    with db.read():
        found = _known(db, written) or _candidates(db, written)
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(f"{quoted(written)} could be {_listed(found)}; write one of those")
        known = [Subscriber(name, True, *place) for name, *place in places.all_places(db)]
        named = {name for names in subscriptions.enrolled(db).values() for name in names}
        known += [Subscriber(name) for name in sorted(named - {who.name for who in known})]
    advice = f"there are {_listed(known)}" if known else "none has run yet: tundish install"
    raise NotFoundError(f"no agent is known as {quoted(written)}; {advice}")


def find_subscriber(db: Engine, written: str | Subscriber) -> Subscriber:
    """For a command that only reads, where a subscriber's name that is not known is no error."""
    try:
        return find_agent(db, written)
    except NotFoundError as unknown:
        try:
            return identify(written)
        except UsageError as error:
            raise unknown if "/" in str(written) else error from None


def find_exactly(db: Engine, name: str) -> Subscriber:
    """A subscriber whose name was stored, with its place if it has one."""
    with db.read():
        return (_known(db, name) or [Subscriber(name)])[0]


def _or_its_project(db: Engine, who: Subscriber) -> Subscriber:
    """An agent's shell may stand in a submodule, while its hooks stay with the project."""
    around = f"{who.folder}/.."
    if not who.folder or not is_in_submodule(who.folder, around):
        return who
    project = _or_its_project(db, identify(HERE, around))
    with db.read():
        return project if _known(db, project.name) and not _known(db, who.name) else who


def _known(db: Engine, name: str) -> list[Subscriber]:
    rows = places.known_as(db, name)()[:1]
    return [Subscriber(name, bool(has_place), *place) for has_place, *place in rows]


def _candidates(db: Engine, written: str) -> list[Subscriber]:
    if written.startswith("user:") and written == identify(USER).name:
        return [Subscriber(written)]
    repo, has_repo, branch = written.rpartition(":")
    if not branch or (has_repo and not repo) or any(mark in branch for mark in " ~^?*[\\"):
        return []
    here = checkout_of(".")
    on_branch = [Subscriber(name, True, *place) for name, *place in places.all_places(db, branch)]
    if not has_repo:
        return [_beside(here, branch)] if has_branch(here, branch.encode()) else on_branch
    spellings = [*places.repositories(db), here.origin.decode(errors="replace")]
    repos = {each.lower(): each for each in spellings if each}
    if "/" in repo:
        return [_branch_of(repos.get(repo.lower(), repo.removesuffix(".git")), branch)]
    found = [
        _branch_of(repos[each], branch) for each in repos if each.rpartition("/")[2] == repo.lower()
    ]
    # A repository with no origin is known only by its folder's name.
    if here.main_folder and not here.origin:
        on_branch.append(_beside(here, branch))
    unnamed = {who.name: who for who in on_branch if who.repo is None}.values()
    return found + [who for who in unnamed if short_name(who).lower() == written.lower()]


def same_repository(who: Subscriber, here: Checkout) -> bool:
    if here.origin:
        return (who.repo or "").lower() == here.origin.decode(errors="replace").lower()
    return who.branch is not None and _beside(here, who.branch).name == who.name


def _beside(here: Checkout, branch: str) -> Subscriber:
    return of_checkout(Checkout(b"", here.main_folder, branch.encode(), here.host, here.origin))


def _branch_of(repo: str, branch: str) -> Subscriber:
    return of_checkout(Checkout(b"", b"", branch.encode(), b"", repo.encode()))


def told_apart(agents: list[Subscriber]) -> list[str]:
    """Short names, but with the owner where two of the repositories have one name."""
    short = [short_name(who) for who in agents]
    repos = {who.repo.lower() for who in agents if who.repo}
    ends = [repo.rpartition("/")[2] for repo in repos]

    def spelt(who: Subscriber, name: str) -> str:
        if who.repo and who.branch:
            is_shared = ends.count(who.repo.lower().rpartition("/")[2]) > 1 or short.count(name) > 1
            return f"{who.repo}:{who.branch}" if is_shared else name
        return who.name if short.count(name) > 1 else name

    return list(map(spelt, agents, short))


def _listed(agents: list[Subscriber]) -> str:
    names = sorted(told_apart(agents)[:_MOST_LISTED])
    return ", ".join(names) + (", …" if len(agents) > _MOST_LISTED else "")
