from __future__ import annotations

from tundish import hosts
from tundish.cli.call import Call
from tundish.errors import TundishError, UsageError
from tundish.hosts.hook import hook as answer_event
from tundish.hosts.options import Options
from tundish.inbox.subscribers import identify


def hook(call: Call) -> int:
    return answer_event(hosts.load(call["host"]), Options(call.arguments), call.deliver)


def install(call: Call) -> None:
    from tundish.setup.hosts import HOSTS
    from tundish.setup.install import install, remove, warnings

    host, project = HOSTS[call["host"]], call.is_on("project")
    if not call.is_on("remove"):
        options = Options({**call.arguments, "receipts": True, "notify": not call.is_on("quiet")})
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


def mcp(call: Call) -> None:
    from tundish.cli.mcp.server import Server

    if call["as"] is None:
        raise UsageError("mcp needs --as <subscriber>, or $TUNDISH_AS")
    # Only to refuse a bad name at once. Each call resolves @here anew, as the branch may change.
    identify(call["as"])
    Server(call.arguments).run()
