from __future__ import annotations

from tundish import hosts
from tundish.cli.call import Call
from tundish.errors import TundishError, UsageError
from tundish.hosts.hook import hook as answer_event
from tundish.hosts.options import Options


def hook(call: Call) -> int:
    options = _options(call, call["as"], call.is_on("receipts"), call.is_on("notify"))
    return answer_event(hosts.load(call["host"]), options, call.deliver)


def install(call: Call) -> None:
    from tundish.setup.install import install, remove, warnings

    host, project = hosts.load(call["host"]), call.is_on("project")
    if not call.is_on("remove"):
        options = _options(call, call["as"], receipts=True, notify=not call.is_on("quiet"))
        call.print(install(host, options, project=project, only_print=call.is_on("print")))
        for warning in () if call.is_on("print") else warnings(host):
            call.warn(warning)
    elif call.is_on("print"):
        raise UsageError("--print and --remove cannot be used together")
    else:
        call.print(remove(host, project))


def doctor(call: Call) -> None:
    from tundish.setup.doctor import examine
    from tundish.setup.findings import FAULT

    findings = list(dict.fromkeys(examine(call["db"], call["config"])))
    call.print("\n".join(map(str, findings)))
    if faults := dict.fromkeys(found.subject for found in findings if found.verdict == FAULT):
        raise TundishError(f"found faults in: {', '.join(faults)}")


def _options(call: Call, subscriber: str | None, receipts: bool, notify: bool) -> Options:
    return Options(
        subscriber,
        database=call["db"],
        config=call["config"],
        max_bytes=call["max_bytes"],
        receipts=receipts,
        notify=notify,
        wake=call.is_on("wake"),
        max_wakes=call["max_wakes"],
    )
