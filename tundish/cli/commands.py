"""Every command and flag, as data. Parsing, help, man pages, completions and MCP all read this.

A default is only described here. The inbox applies it, and so can tell it from a value given.
"""

from __future__ import annotations

# The kinds of value. A PATH keeps the locale's encoding, and the others are read as UTF-8.
SWITCH, TEXT, NUMBER, DURATION, PATH, JSON = "switch", "text", "number", "duration", "path", "json"


class Parameter:
    """A flag if it is spelt with dashes, and otherwise a positional argument."""

    def __init__(
        self,
        spelling: str,
        kind: str,
        help: str,
        value: str = "",
        required: bool = False,
        many: bool = False,
        choices: tuple[str, ...] = (),
        short: str = "",
    ) -> None:
        self.spelling = spelling
        self.kind = kind
        self.help = help
        self.value = value  # how help shows the value
        self.required = required
        self.many = many
        self.choices = choices
        self.short = short

    @property
    def name(self) -> str:
        return self.spelling.removeprefix("--").replace("-", "_")

    @property
    def is_flag(self) -> bool:
        return self.spelling.startswith("--")


class Command:
    def __init__(
        self, name: str, handler: str, summary: str, *parameters: Parameter, hidden: bool = False
    ) -> None:
        self.name = name
        self.handler = handler  # a module of the package and its function
        self.summary = summary
        self.parameters = parameters
        self.hidden = hidden

    @property
    def flags(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.is_flag]

    @property
    def positionals(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if not parameter.is_flag]


P = Parameter

GLOBAL_FLAGS = (
    P("--db", PATH, "Use this database: a path or a postgresql:// URL", "<database>"),
    P("--config", PATH, "Use this config file", "<file>"),
    P("--help", SWITCH, "Print help", short="-h"),
    P("--version", SWITCH, "Print the version", short="-V"),
)

_AS = P("--as", TEXT, "The subscriber", "<subscriber>", required=True)
_AGENT = P("--as", TEXT, "The subscriber, unless $TUNDISH_AS names one", "<subscriber>")
_NAME = P("name", TEXT, "The subscription", required=True)
_ID = P("id", NUMBER, "The item's id, as in [queue#id]", required=True)
_THROUGH = P("--subscription", TEXT, "Needed if you hold several on the item's queue", "<name>")
_MAX_BYTES = P("--max-bytes", NUMBER, "The output's budget, 400 or more (default 1024)", "N")
_LINES_OF_JSON = P("--json", SWITCH, "Print one JSON object a line")

# fmt: off
_COMMANDS = (
    Command(
        "publish", "cli.handlers.publish:publish", "Add an item to a queue and print its id",
        P("queue", TEXT, "The queue", required=True),
        P("payload", JSON, "The payload: any JSON value (default: read stdin)", "<json>"),
        P("--key", TEXT, "A label for the item", "<key>"),
        P("--each", SWITCH, "Publish every value of a stream, or with --text every line"),
        P("--text", SWITCH, "Take the input as text, and publish it as a JSON string"),
        P("--jq", TEXT, "Publish each output of this expression", "<jq>"),
        P("--key-from", TEXT, "Take the key from this expression on the payload", "<jq>"),
        P("--dedupe", DURATION, "Skip a key, or else a payload, seen within this time"),
    ),
    Command(
        "subscribe", "cli.handlers.subscriptions:subscribe",
        "Bind a subscriber to a subscription; with --queue, set all of its rules first",
        _NAME, _AS,
        P("--queue", TEXT, "The queue to read. Rules that are left out take their defaults", "<q>"),
        P("--filter", TEXT, "Deliver only the items for which this is true", "<jq>"),
        P("--select", TEXT, "Oldest first, or only the newest --limit (default since-last-read)",
          choices=("since-last-read", "latest")),
        P("--limit", NUMBER, "The most items in one pull", "N"),
        P("--consume", TEXT, "Whether an item is done when read or when acked (default on-read)",
          choices=("on-read", "on-ack")),
        P("--share", TEXT, "Whether each item goes to all subscribers or to one (default all)",
          choices=("all", "one")),
        P("--every", DURATION, "The least time between due pulls that deliver"),
        P("--template", TEXT, "How an item is printed (default: [queue#id] key payload)", "<jq>"),
        P("--lease", DURATION, "How long a worker holds an item (default 10m)"),
        P("--max-attempts", NUMBER, "The leases an item gets before it is parked (default 3)", "N"),
        P("--start", TEXT, "Begin with all retained items, or only new ones (default all)",
          choices=("all", "new")),
        P("--max-held", NUMBER, "The most live leases that one subscriber may hold", "N"),
    ),
    Command(
        "unsubscribe", "cli.handlers.subscriptions:unsubscribe",
        "Remove a subscriber's binding and position",
        _NAME, _AS,
    ),
    Command(
        "pull", "cli.handlers.pull:pull", "Print new items, within a byte budget",
        P("name", TEXT, "The one subscription to read, whatever its interval"),
        P("--due", SWITCH, "Read all of the subscriber's subscriptions that are due"),
        _AS, _MAX_BYTES,
        P("--peek", SWITCH, "Print the same, but consume nothing"),
        P("--wait", DURATION, "With nothing to print, wait this long for something"),
        P("--json", SWITCH, "Print whole items as JSON, one line for each subscription"),
    ),
    Command("ack", "cli.handlers.leases:ack", "Mark an item as handled", _ID, _AS, _THROUGH),
    Command(
        "release", "cli.handlers.leases:release", "Hand a leased item back for another attempt",
        _ID, _AS, _THROUGH,
    ),
    Command(
        "extend", "cli.handlers.leases:extend", "Keep a leased item for longer",
        _ID, _AS, _THROUGH,
        P("--for", DURATION, "How long from now (default: the subscription's --lease)"),
    ),
    Command(
        "retry", "cli.handlers.leases:retry", "Offer parked items again",
        _NAME, P("id", NUMBER, "The items (default: all that are parked)", many=True),
    ),
    Command(
        "leases", "cli.handlers.leases:leases", "List held, waiting and parked items",
        P("name", TEXT, "Only this subscription's"), _LINES_OF_JSON,
    ),
    Command("show", "cli.handlers.items:show", "Print one whole item, with its acks", _ID),
    Command(
        "list", "cli.handlers.items:list_", "List the queues, or the items of one",
        P("queue", TEXT, "The queue whose items to print"),
        P("--unacked", SWITCH, "Only items that no subscription has acked"),
        P("--subscription", TEXT, "With --unacked, count only this subscription's acks", "<name>"),
        P("--limit", NUMBER, "The newest N items (default 50); --limit=-1 gives all", "N"),
    ),
    Command(
        "status", "cli.handlers.subscriptions:status", "Show where each subscriber stands",
        _LINES_OF_JSON,
    ),
    Command(
        "delete", "cli.handlers.subscriptions:delete",
        "Remove a subscription, with its acks and leases",
        _NAME, P("--force", SWITCH, "Even if it has subscribers"),
    ),
    Command(
        "purge", "cli.handlers.items:purge", "Remove a queue's items",
        P("queue", TEXT, "The queue", required=True),
        P("--older-than", DURATION, "Only those older than this"),
    ),
    Command(
        "copy-to", "cli.handlers.items:copy_to", "Copy the whole inbox into an empty database",
        P("database", PATH, "A path or a postgresql:// URL", required=True),
    ),
    Command("check", "cli.handlers.subscriptions:check", "Check the config and every subscription"),
    Command(
        "install", "hosts.install:install", "Put tundish's hooks in an agent host's settings",
        P("host", TEXT, "The host", required=True, choices=("claude", "codex", "gemini", "gaff")),
        _AGENT,
        P("--project", SWITCH, "Use this folder's settings, not the user's"),
        P("--wake", SWITCH, "Also wake an idle agent when an item arrives (claude, codex)"),
        P("--print", SWITCH, "Print the hooks, and change nothing"),
        P("--remove", SWITCH, "Take the hooks out again"),
    ),
    Command(
        "hook", "hosts.hook:hook", "Answer a host's hook event on stdin with a due pull",
        P("host", TEXT, "The host", required=True, choices=("claude", "codex", "gemini")),
        _AGENT, _MAX_BYTES,
        P("--wake", SWITCH, "Wait for an item, then wake the idle agent"),
    ),
    Command("mcp", "cli.mcp.server:serve", "Serve the inbox as MCP tools on stdio", _AGENT),
    Command("doctor", "hosts.doctor:doctor", "Look over the installation and suggest remedies"),
    Command("prime", "cli.handlers.manual:prime", "Print what an agent needs to know of tundish"),
    Command(
        "docs", "cli.handlers.manual:docs", "Read the manual",
        P("topic", TEXT, "A page, or list, or search (default list)"),
        P("query", TEXT, "What to search for", many=True),
        P("--all", SWITCH, "Print every page", short="-a"),
    ),
    Command(
        "help", "cli.handlers.manual:help_", "Print help for a command",
        P("command", TEXT, "The command"),
    ),
    Command(
        "gen-man", "cli.manpages:write_pages", "Write man pages",
        P("dir", PATH, "The folder to write them in", required=True),
        hidden=True,
    ),
    Command(
        "gen-completions", "cli.completions:print_script", "Print a shell's completions",
        P("shell", TEXT, "The shell", required=True,
          choices=("bash", "elvish", "fish", "powershell", "zsh")),
        hidden=True,
    ),
)
# fmt: on

COMMANDS = {command.name: command for command in _COMMANDS}
