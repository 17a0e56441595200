"""Help, drawn from the command table."""

from __future__ import annotations

from tundish.cli.commands import GLOBAL_FLAGS, GROUPS, SWITCH, Command, Parameter

TAGLINE = "an inbox for coding agents"


def overview() -> str:
    width = max(len(command.name) for group in listed_groups().values() for command in group)
    return "\n\n".join(
        [
            f"tundish: {TAGLINE}",
            "Usage: tundish <command> [flags]",
            *(
                _section(heading, [(c.name.ljust(width), c.summary) for c in commands])
                for heading, commands in listed_groups().items()
            ),
            _section("Flags", _describe(list(GLOBAL_FLAGS))),
            "Start with: tundish docs getting-started",
        ]
    )


def listed_groups() -> dict[str, list[Command]]:
    """The commands that are not hidden, under their headings."""
    return {heading: [c for c in group if not c.hidden] for heading, group in GROUPS.items()}


def of_command(command: Command) -> str:
    parts = [command.summary, f"Usage: {usage(command)}"]
    if command.positionals:
        parts.append(_section("Arguments", _describe(command.positionals)))
    parts.append(_section("Flags", _describe([*command.flags, *GLOBAL_FLAGS])))
    return "\n\n".join(parts)


def usage(command: Command) -> str:
    words = [label(p) if p.required else f"[{label(p)}]" for p in command.positionals]
    words += [label(flag) for flag in command.flags if flag.required]
    if any(not flag.required for flag in command.flags):
        # What follows another program's name is that program's.
        words = ["[flags]", "--", *words] if command.name == "run" else [*words, "[flags]"]
    return " ".join(["tundish", command.name, *words])


def label(parameter: Parameter) -> str:
    choices = "|".join(parameter.choices)
    if not parameter.is_flag:
        return (parameter.value or f"<{choices or parameter.name}>") + "..." * parameter.many
    spellings = ", ".join(filter(None, (parameter.short, parameter.spelling)))
    if parameter.kind == SWITCH:
        return spellings
    return f"{spellings} {parameter.value or choices or f'<{parameter.kind}>'}"


def _describe(parameters: list[Parameter]) -> list[tuple[str, str]]:
    return [(label(parameter), parameter.help) for parameter in parameters]


def _section(title: str, rows: list[tuple[str, str]]) -> str:
    width = max(len(term) for term, _ in rows)
    return "\n".join([f"{title}:", *(f"  {term:{width}}  {text}" for term, text in rows)])
