from __future__ import annotations

from tundish import hosts
from tundish.cli.call import Call
from tundish.errors import TundishError, UsageError
from tundish.hosts.hook import hook as answer_event
from tundish.hosts.options import Options
from tundish.inbox.subscribers import identify


def hook(call: Call) -> int:
    return answer_event(hosts.load(call["host"]), Options(call.arguments), call.deliver)


def install(call: Call) -> int:
    from tundish.setup.install import install, remove

    report = (remove if call.is_on("remove") else install)(call.arguments)
    if report.done:
        call.print(str(report))
    for warning in report.warnings:
        call.warn(warning)
    return TundishError.exit_code if report.has_failed else 0


def doctor(call: Call) -> None:
    from tundish.setup.doctor import examine
    from tundish.setup.findings import FAULT

    findings = list(dict.fromkeys(examine(call["db"], call["config"])))
    call.print("\n".join(map(str, findings)))
    if faults := dict.fromkeys(found.subject for found in findings if found.verdict == FAULT):
        raise TundishError(f"found faults in: {', '.join(faults)}")


def mcp(call: Call) -> None:
    from tundish.cli.mcp.server import Server

    if call["as"] is None:
        raise UsageError("mcp needs --as <subscriber>, or $TUNDISH_AS")
    # Only to refuse a bad name at once. Each call resolves @here anew, as the branch may change.
    identify(call["as"])
    Server(call.arguments).run()
