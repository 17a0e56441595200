"""The config file: where the database is, and how much each queue keeps."""

from __future__ import annotations

import sys

from tundish import system
from tundish.config import values
from tundish.config.yaml_subset import Mapping, YamlError, parse
from tundish.errors import ConfigError, UsageError
from tundish.hints import Callable, Record, Sequence, T
from tundish.system import home
from tundish.text import encoding, quoted, suggestion


class Retention(Record):
    max_items: int | None = None
    max_age: int | None = None


_DEFAULT_RETENTION, _OWN_RETENTION = Retention(max_items=10_000), Retention(max_age=14 * 86400)


class Polling(Record):
    """A source's section."""

    every: int
    queue: str
    trust: Sequence[str] = ()


SOURCES = {"github": Polling(60, "github"), "git": Polling(30, values.GIT)}


class Config(Record):
    path: str | None  # None when there is no file
    database: str
    queues: dict[str, Retention]
    sources: dict[str, Polling]

    def retention(self, queue: str) -> Retention:
        default = _OWN_RETENTION if queue in values.OWN_QUEUES else _DEFAULT_RETENTION
        return self.queues.get(queue, default)


def load(path: str | None = None, database: str | None = None) -> Config:
    """Read the file at `path`, or else the user's own, if there is one. `database` overrides it."""
    user_home = home.find()
    source = path
    if source is None and user_home is not None:
        source = f"{user_home}/.config/tundish/config.yml"
    content = None if source is None else _read(source, must_exist=path is not None)
    if content is None and (stray := passed_over(source)):
        raise ConfigError(f"{stray} would be passed over: rename it to config.yml")
    configured = None
    queues: dict[str, Retention] = {}
    sources = SOURCES
    if content is not None:
        try:
            root = parse(_decode(content))
            configured, queues = _interpret(root)
            sources = {name: _source(root, name) for name in SOURCES}
        except YamlError as error:
            raise ConfigError(f"{source}: line {error.line}: {error}") from None
    if database is None:
        database = configured
    if database is None:
        if user_home is None:
            raise ConfigError(
                f"uid {system.geteuid()} has no home in the passwd database, so there is no "
                "default database; name one with --db <database>"
            )
        database = f"{user_home}/.local/state/tundish/tundish.db"
    return Config(None if content is None else source, database, queues, sources)


def passed_over(source: str | None) -> str | None:
    """A config.yaml beside the user's config.yml, or in its place."""
    if source is None or not source.endswith("/.config/tundish/config.yml"):
        return None
    stray = source.removesuffix("yml") + "yaml"
    return stray if system.access(stray, system.F_OK) else None


def _read(path: str, must_exist: bool) -> bytes | None:
    if "\0" in path:
        raise ConfigError("a config file's path cannot contain NUL")
    try:
        content = b""
        with open(path, "rb", buffering=0) as file:
            while len(content) <= values.MIB and (piece := file.read(1 << 14)):
                content += piece
    except OSError as error:
        if not must_exist and isinstance(error, (FileNotFoundError, NotADirectoryError)):
            return None
        raise ConfigError(f"cannot read the config file {path}: {error.strerror}") from None
    if len(content) > values.MIB:
        raise ConfigError(f"{path}: a config file is limited to 1 MiB")
    return content


def _decode(content: bytes) -> str:
    try:
        text = encoding.decode(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"the file is not valid {error.encoding.upper()}; save it as UTF-8"
        raise YamlError(line, cause) from None
    if "\0" in text[:2]:
        raise YamlError(1, "the file looks like unmarked UTF-16 or UTF-32; save it as UTF-8")
    return text


def _interpret(root: Mapping) -> tuple[str | None, dict[str, Retention]]:
    _refuse_unknown_keys(root, "format", "database", "queues", *SOURCES)
    if _setting(root, "format", _format) is None:
        raise YamlError(1, 'the key "format" is missing; add the line "format: 1"')
    queues = _setting(root, "queues", _map) or Mapping()
    return _setting(root, "database", _database), {name: _queue(queues, name) for name in queues}


def _queue(queues: Mapping, name: str) -> Retention:
    limits = _setting(queues, name, _queue_limits) or Mapping()
    _refuse_unknown_keys(limits, "max_items", "max_age")
    return Retention(
        _setting(limits, "max_items", _count), _setting(limits, "max_age", values.parse_duration)
    )


def _source(root: Mapping, name: str) -> Polling:
    section, default = _setting(root, name, _map) or Mapping(), SOURCES[name]
    _refuse_unknown_keys(section, "every", *(("queue", "trust") if name == "github" else ()))
    return Polling(
        _setting(section, "every", values.parse_duration) or default.every,
        _setting(section, "queue", values.check_source_queue) or default.queue,
        _setting(section, "trust", values.parse_logins) or (),
    )


def _setting(parent: Mapping, key: str, read: Callable[[str, object], T]) -> T | None:
    if parent.get(key) is None:
        return None
    try:
        return read(key, parent[key])
    except UsageError as error:
        cause = str(error).replace('not "{}"', "but it has no value")
        raise YamlError(parent.lines[key], cause) from None


def _refuse_unknown_keys(parent: Mapping, *known: str) -> None:
    for key in parent:
        if key not in known:
            advice = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
            raise YamlError(parent.lines[key], f"unknown key {quoted(key)}{advice}")


def _count(key: str, value: object) -> int:
    if isinstance(value, str) and value.isdigit():
        raise UsageError(f"{key} must be a number, and quotes make it text; remove them")
    return values.check_number(key, value, least=1)


def _format(key: str, value: object) -> int:
    if _count(key, value) != 1:
        raise UsageError(f"this tundish reads format 1, not format {value}")
    return 1


def _map(key: str, value: object) -> Mapping:
    if not isinstance(value, Mapping):
        raise UsageError(f"{quoted(key)} must be a map, not {quoted(str(value))}")
    return value


def _queue_limits(name: str, value: object) -> Mapping:
    return _map(values.check_queue(name), value)


def _database(key: str, value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise UsageError(f"{key} must be a path or a postgresql:// URL")
    # The path is the file's UTF-8 bytes, whatever the locale takes them for.
    return value.encode().decode(sys.getfilesystemencoding(), "surrogateescape")
