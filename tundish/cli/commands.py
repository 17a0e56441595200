"""Every command and flag, as data. Parsing, help, man pages, completions and MCP all read this.

A default is only described here. The inbox applies it, and so can tell it from a value given.
"""

from __future__ import annotations

from tundish import rules
from tundish.hosts import HOOK_HOSTS, INSTALL_HOSTS
from tundish.hosts.options import FLAG_WINS, FLAGS, VARIABLE_WINS

# The kinds of value. A PATH keeps the locale's encoding, and the others are read as UTF-8.
SWITCH, TEXT, NUMBER, DURATION, PATH, JSON = "switch", "text", "number", "duration", "path", "json"
# What a command does to the inbox as an MCP tool. One with no effect stated is not a tool.
READS, ADDS, DESTROYS = "reads", "adds", "destroys"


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
        order: str = "",
        unless: str = "",
    ) -> None:
        self.spelling = spelling
        self.kind = kind
        self.help = help
        self.value = value  # how help shows the value
        self.required = required
        self.many = many
        self.choices = choices
        self.short = short
        self.order = order  # of --as and $TUNDISH_AS; with none, the variable is not read
        self.unless = unless  # Nor is it if this argument is given.

    @property
    def name(self) -> str:
        return self.spelling.removeprefix("--").replace("-", "_")

    @property
    def is_flag(self) -> bool:
        return self.spelling.startswith("--")


class Command:
    def __init__(
        self,
        name: str,
        handler: str,
        summary: str,
        *parameters: Parameter,
        tool: str = "",
        hidden: bool = False,
    ) -> None:
        self.name = name
        self.handler = handler  # a module of `handlers`, and its function
        self.summary = summary
        self.parameters = parameters
        self.tool = tool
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

_RULE_KINDS = {
    rules.QUEUE: (TEXT, "<q>"),
    rules.JQ: (TEXT, "<jq>"),
    rules.CHOICE: (TEXT, ""),
    rules.COUNT: (NUMBER, "N"),
    rules.INTEGER: (NUMBER, "N"),
    rules.DURATION: (DURATION, ""),
    rules.SWITCH: (SWITCH, ""),
}


def _rule_flag(rule: rules.Rule) -> Parameter:
    kind, value = _RULE_KINDS[rule.kind]
    return P(rules.as_flag(rule.name), kind, rule.help, value, choices=rule.choices)


def _as(help: str, order: str = "", required: bool = False, unless: str = "") -> Parameter:
    return P("--as", TEXT, help, "<subscriber>", required, order=order, unless=unless)


_QUEUE_FLAG, *_RULE_FLAGS = map(_rule_flag, rules.RULES)
_AS = _as("The subscriber, or @here for this git branch's (default: $TUNDISH_AS)", FLAG_WINS, True)
_AGENT = _as("The subscriber or @here, unless $TUNDISH_AS names one", VARIABLE_WINS)
_ONLY_AS = _as("Only this subscriber's")
_NAME = P("name", TEXT, "The subscription", required=True)
_ID = P("id", NUMBER, "The item's id, as in [queue#id]", required=True)
_THROUGH = P("--subscription", TEXT, "Needed if you hold several on the item's queue", "<name>")
_MAX_BYTES = P("--max-bytes", NUMBER, "The output's budget, 400 or more (default 1024)", "N")
_LINES_OF_JSON = P("--json", SWITCH, "Print one JSON object a line")
_AFTER = P("--after", DURATION, "Deliver it no sooner than this, at most 7d")
_NO_WAKE = P("--no-wake", SWITCH, "Wake nobody for it: it comes with a prompt or a tool call")
_SENDER = _as("The sender (default: $TUNDISH_AS, else @user at a terminal, else @here)", FLAG_WINS)
_TEXT = P("text", TEXT, "The text; with - or none, read stdin")

# fmt: off
_EVERYDAY = (
    Command(
        "install", "hosts:install", "Connect your agents, by putting hooks in their hosts",
        P("host", TEXT, "The host (default: all that are found)", choices=INSTALL_HOSTS),
        _as("The subscriber, @here (the default) or @env; $TUNDISH_AS wins"), _MAX_BYTES,
        P("--project", SWITCH, "Use this folder's settings, not the user's"),
        P("--watch", TEXT, "The sources to keep polled, or none (under @here: github,git)",
          "<source>,..."),
        P("--wake", SWITCH, "Also wake an idle agent when an item arrives, if the host can"),
        P("--no-wake", SWITCH, "Undo an earlier --wake"),
        P("--max-wakes", NUMBER, "With --wake, the most wakes between prompts (default 10)", "N"),
        P("--quiet", SWITCH, "Show the person no notices"),
        P("--no-quiet", SWITCH, "Undo an earlier --quiet"),
        P("--print", SWITCH, "Print the hooks, and change nothing"),
        P("--remove", SWITCH, "Take the hooks out again"),
    ),
    Command(
        "agents", "agents:agents", "Show each agent's state, and what waits or stands for it",
        P("agent", TEXT, "Tell this agent's last hours instead"),
        P("--all", SWITCH, "Also those that are gone, with nothing waiting"), _LINES_OF_JSON,
        tool=READS,
    ),
    Command(
        "send", "messages:send", "Send a message to an agent",
        P("agent", TEXT, "A branch, repo:branch, a subscriber, @here or @user"), _TEXT,
        P("--all", SWITCH, "Send to every other agent of this repository instead"),
        P("--key", TEXT, "Replace an unread message with this key", "<key>"), _AFTER, _NO_WAKE,
        P("--wait", DURATION, "Wait this long for the reply, and print only that"), _SENDER,
        tool=ADDS,
    ),
    Command(
        "reply", "messages:reply", "Answer a message, or close a task with a result",
        _ID, _TEXT, _SENDER, tool=ADDS,
    ),
    Command(
        "run", "run:run", "Run a command, and send its result to an agent",
        P("command", TEXT, "The program and its arguments, after --", required=True, many=True),
        P("--to", TEXT, "The agent to tell (default: $TUNDISH_AS, or @here)", "<agent>"),
        P("--slot", TEXT, "Take turns with this machine's other runs of that name", "<name>"),
        P("--background", SWITCH, "Return at once, and let the command outlive this shell"),
        _NO_WAKE,
    ),
    Command("doctor", "hosts:doctor", "Look over the installation and suggest remedies"),
)
_PUBLISHING = (
    Command(
        "publish", "publish:publish", "Add an item to a queue and print its id",
        P("queue", TEXT, "The queue", required=True),
        P("payload", JSON, "The payload: any JSON value; with - or none, read stdin", "<json>"),
        P("--key", TEXT, "What the item is about; a later one can replace it", "<key>"),
        P("--each", SWITCH, "Publish every value of a stream, or with --text every line"),
        P("--text", SWITCH, "Take the input as text, and publish it as a JSON string"),
        P("--jq", TEXT, "Publish each output of this expression", "<jq>"),
        P("--key-from", TEXT, "Take the key from this expression on the payload", "<jq>"),
        P("--to", TEXT, "The one agent that it is for, named as for send", "<agent>"),
        P("--to-from", TEXT, "Take that agent from this expression on the payload", "<jq>"),
        _AFTER, _NO_WAKE,
        P("--dedupe", DURATION, "Skip a key, or else a payload, seen within this time"),
        P("--if-changed", SWITCH, "Skip a payload that equals the last one under its key"),
        P("--keep-going", SWITCH, "With --each, report a bad line and go on from the next"),
        P("--expect-every", DURATION, "Promise another run within this time, for doctor to check"),
        tool=ADDS,
    ),
    Command(
        "github", "github:github", "Publish each branch's failed checks, reviews and conflicts",
        P("--every", DURATION, "Poll at this interval until stopped (default: once)"),
        P("--queue", TEXT, "The queue (default github)", "<q>"),
        P("--trust", TEXT, "Also publish these logins' comments; a bot is name[bot]",
          "<login>,..."),
    ),
    Command(
        "git", "git:git", "Tell this machine's agents of conflicts between their work",
        P("--every", DURATION, "Poll at this interval until stopped (default: once)"),
    ),
)
_SUBSCRIBING = (
    Command(
        "subscribe", "subscriptions:subscribe",
        "Join a subscription; with --queue, make it or replace all of its rules",
        _NAME,
        _as("The subscriber or @here (default: $TUNDISH_AS); --auto needs none",
            FLAG_WINS, unless="auto"),
        _QUEUE_FLAG, *_RULE_FLAGS,
        tool=DESTROYS,  # It can reset positions, acks and leases.
    ),
    Command(
        "change", "subscriptions:change", "Change some of a subscription's rules",
        _NAME, *_RULE_FLAGS,
        P("--unset", TEXT, "Put these rules back to their defaults", "<rule>,..."),
    ),
    Command(
        "seek", "positions:seek", "Start the next pull at an id, back or forward",
        _NAME, _ID, _AS,
    ),
    Command(
        "unsubscribe", "subscriptions:unsubscribe", "Remove a subscriber's binding and position",
        P("name", TEXT, "The subscription"), _AS, P("--all", SWITCH, "Leave every subscription"),
        tool=DESTROYS,
    ),
    Command(
        "delete", "subscriptions:delete", "Remove a subscription, with its acks and leases",
        _NAME, P("--force", SWITCH, "Even if it has subscribers"),
    ),
    Command(
        "subscriptions", "subscriptions:subscriptions",
        "Print the commands that would make every subscription again", _LINES_OF_JSON,
    ),
)
_READING = (
    Command(
        "pull", "pull:pull", "Print new items, within a byte budget",
        P("name", TEXT, "The one subscription to read, whatever its interval"),
        P("--due", SWITCH, "Read all of the subscriber's subscriptions that are due"),
        _AS, _MAX_BYTES,
        P("--peek", SWITCH, "Print the same, but consume nothing"),
        P("--wait", DURATION, "With nothing to print, wait this long for something"),
        P("--json", SWITCH, "Print whole items as JSON, one line for each subscription"),
        tool=ADDS,
    ),
    Command(
        "recall", "items:recall", "Print again the newest items that a subscriber was given",
        P("name", TEXT, "Only this subscription's"), _AS,
        P("--limit", NUMBER, "The newest N items (default 10)", "N"),
        P("--unacked", SWITCH, "Only those that still wait for this subscriber's ack"),
        _MAX_BYTES, tool=READS,
    ),
    Command(
        "show", "items:show", "Print one whole item, with its acks", _ID,
        P("--jq", TEXT, "Print this expression's outputs instead, as a template would", "<jq>"),
        P("--wait", DURATION, "First wait this long for the item to have an ack"),
        tool=READS,
    ),
    Command(
        "list", "items:list_", "List the queues or the items of one, and try rules on them",
        P("queue", TEXT, "The queue whose items to print"),
        P("--unacked", SWITCH, "Only items that no subscription has acked"),
        P("--subscription", TEXT, "With --unacked, count only this subscription's acks", "<name>"),
        P("--limit", NUMBER, "The newest N items (default 50); --limit=-1 gives all", "N"),
        P("--key", TEXT, "Only items with this key", "<key>"),
        P("--filter", TEXT, "Only items for which this is true", "<jq>"),
        P("--template", TEXT, "Print each as a subscription with this template would", "<jq>"),
        P("--brief", SWITCH, "Print each as a subscription with --brief would"),
        _as("The subscriber for $subscriber, $repo and $branch", FLAG_WINS),
        tool=READS,
    ),
)
_WORKING = (
    Command(
        "ack", "leases:ack", "Mark items as handled",
        P("id", NUMBER, "The items' ids, as in [queue#id]", required=True, many=True),
        _AS, _THROUGH, P("--result", JSON, "An answer to keep with the ack", "<json>"),
        tool=ADDS,
    ),
    Command(
        "release", "leases:release", "Hand a leased item back for another attempt",
        _ID, _AS, _THROUGH,
        P("--reason", TEXT, "The cause, for why and leases to show", "<text>"), tool=ADDS,
    ),
    Command(
        "extend", "leases:extend", "Keep a leased item for longer",
        _ID, _AS, _THROUGH,
        P("--for", DURATION, "How long from now (default: the subscription's lease)"), tool=ADDS,
    ),
    Command(
        "retry", "leases:retry", "Offer parked items again",
        _NAME, P("id", NUMBER, "The items (default: all that are parked)", many=True),
    ),
    Command(
        "leases", "leases:leases", "List held, waiting and parked items",
        P("name", TEXT, "Only this subscription's"), _LINES_OF_JSON,
    ),
)
_LOOKING_AFTER = (
    Command("status", "status:status", "Show where each subscriber stands",
            _ONLY_AS, _LINES_OF_JSON, tool=READS),
    Command("why", "status:why", "Tell what became of an item, for each subscriber",
            _ID, _ONLY_AS, _LINES_OF_JSON, tool=READS),
    Command("check", "subscriptions:check", "Check the config and every subscription"),
    Command(
        "purge", "upkeep:purge", "Remove a queue's items",
        P("queue", TEXT, "The queue", required=True),
        P("--older-than", DURATION, "Only those older than this"),
    ),
    Command(
        "copy-to", "upkeep:copy_to", "Copy the whole inbox into an empty database",
        P("database", PATH, "A path or a postgresql:// URL", required=True),
    ),
)
_FOR_HOSTS = (
    Command(
        "hook", "hosts:hook", "Answer a host's hook event on stdin with a due pull",
        P("host", TEXT, "The host", required=True, choices=HOOK_HOSTS),
        _AGENT, _MAX_BYTES,
        *(P(f.spelling, {"": SWITCH, "N": NUMBER}.get(f.value, TEXT), f.help, f.value)
          for f in FLAGS.values() if f.help),
    ),
    Command("mcp", "hosts:mcp", "Serve the inbox as MCP tools on stdio", _AGENT),
    Command("prime", "manual:prime", "Print what an agent needs to know of tundish"),
)
_MANUAL = (
    Command(
        "docs", "manual:docs", "Read the manual",
        P("topic", TEXT, "A page, or list, or search (default list)"),
        P("query", TEXT, "What to search for", many=True),
        P("--all", SWITCH, "Print every page", short="-a"),
    ),
    Command("help", "manual:help_", "Print help for a command", P("command", TEXT, "The command")),
    Command(
        "gen-man", "manual:gen_man", "Write man pages",
        P("dir", PATH, "The folder to write them in", required=True),
        hidden=True,
    ),
    Command(
        "gen-completions", "manual:gen_completions", "Print a shell's completions",
        P("shell", TEXT, "The shell", required=True,
          choices=("bash", "elvish", "fish", "powershell", "zsh")),
        hidden=True,
    ),
)
# fmt: on

GROUPS = {
    "Every day": _EVERYDAY,
    "Publishing": _PUBLISHING,
    "Subscribing": _SUBSCRIBING,
    "Reading": _READING,
    "Working on items": _WORKING,
    "Looking after the inbox": _LOOKING_AFTER,
    "For hosts to run": _FOR_HOSTS,
    "The manual": _MANUAL,
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
