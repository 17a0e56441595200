from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.cli.call import Call


def hook(call: Call) -> int | None:
    from tundish.hosts.hook import hook

    return hook(call)


def install(call: Call) -> None:
    from tundish.hosts.install import install

    install(call)


def doctor(call: Call) -> None:
    from tundish.hosts.doctor import doctor

    doctor(call)
