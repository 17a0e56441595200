"""`gen-completions`. Each script finds the command and the previous word, and looks them up."""

from __future__ import annotations

from tundish import docs
from tundish.cli.call import Call
from tundish.cli.commands import COMMANDS, GLOBAL_FLAGS, SWITCH


def print_script(call: Call) -> None:
    call.print(_SHELLS[call["shell"]](_words()).rstrip("\n"))


def _words() -> dict[str, list[str]]:
    """What may come next, by `command:flag` after a flag that takes a value, else by `command:`.

    With no words to offer, the shell completes file names.
    """
    names = [command.name for command in COMMANDS.values() if not command.hidden]
    offers = {"": names, "help": names, "docs": ["list", "search", *docs.topics()]}
    words = {}
    for name in ["", *names]:
        parameters = [*(COMMANDS[name].parameters if name else ()), *GLOBAL_FLAGS]
        words[f"{name}:"] = offers.get(name, []) + [
            word for p in parameters for word in ((p.spelling,) if p.is_flag else p.choices)
        ]
        for flag in parameters:
            if flag.is_flag and flag.kind != SWITCH:
                words[f"{name}:{flag.spelling}"] = list(flag.choices)
    return words


def _commands(separator: str, quote: str = "") -> str:
    return separator.join(f"{quote}{c.name}{quote}" for c in COMMANDS.values() if not c.hidden)


def _case_arms(words: dict[str, list[str]]) -> str:
    """For bash and zsh. The catch-all of each command follows its flags."""
    ordered = sorted(words.items(), key=lambda arm: arm[0].endswith(":"))
    return "\n".join(
        f"    {key}{'*' * key.endswith(':')}) offer='{' '.join(offer)}' ;;"
        for key, offer in ordered
    )


def _bash(words: dict[str, list[str]]) -> str:
    return f"""_tundish() {{
  local word command= offer= typed=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}}
  # bash splits --flag=value into three words.
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD-2]}}
  [[ $typed == = ]] && typed=
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in {_commands("|")}) command=$word; break ;; esac
  done
  case $command:$before in
{_case_arms(words)}
  esac
  COMPREPLY=($(compgen -W "$offer" -- "$typed"))
}}
complete -o default -F _tundish tundish
"""


def _zsh(words: dict[str, list[str]]) -> str:
    return f"""#compdef tundish
_tundish() {{
  local word command= offer=
  for word in ${{words[2,CURRENT-1]}}; do
    case $word in {_commands("|")}) command=$word; break ;; esac
  done
  case "${{command}}:${{words[CURRENT-1]}}" in
{_case_arms(words)}
  esac
  if [[ -n $offer ]]; then compadd -- ${{=offer}}; else _files; fi
}}
if [[ $funcstack[1] == _tundish ]]; then _tundish "$@"; else compdef _tundish tundish; fi
"""


def _fish(words: dict[str, list[str]]) -> str:
    ordered = sorted(words.items(), key=lambda arm: arm[0].endswith(":"))
    arms = "\n".join(
        f"        case '{key}{'*' * key.endswith(':')}'\n            "
        + (
            f"printf '%s\\n' {' '.join(offer)}"
            if offer
            else "__fish_complete_path (commandline -ct)"
        )
        for key, offer in ordered
    )
    return f"""function __tundish_offer
    set -l before (commandline -opc)
    set -l found (string match -r -- '^(?:{_commands("|")})$' $before)
    switch "$found[1]:$before[-1]"
{arms}
    end
end
complete -c tundish -f -a '(__tundish_offer)'
"""


def _elvish(words: dict[str, list[str]]) -> str:
    entries = "\n".join(f"    &'{key}'=[{' '.join(offer)}]" for key, offer in words.items())
    return f"""set edit:completion:arg-completer[tundish] = {{|@words|
  var offers = [
{entries}
  ]
  var command = ''
  for word $words[1..-1] {{
    if (has-value [{_commands(" ")}] $word) {{ set command = $word; break }}
  }}
  var key = $command':'$words[-2]
  if (not (has-key $offers $key)) {{ set key = $command':' }}
  all $offers[$key]
  if (== (count $offers[$key]) 0) {{ edit:complete-filename $words[-1] }}
}}
"""


def _powershell(words: dict[str, list[str]]) -> str:
    entries = "\n".join(f"        '{key}' = '{' '.join(offer)}'" for key, offer in words.items())
    return f"""Register-ArgumentCompleter -Native -CommandName tundish -ScriptBlock {{
    param($typed, $ast, $cursor)
    $offers = @{{
{entries}
    }}
    $before = @($ast.CommandElements | Where-Object {{ $_.Extent.EndOffset -lt $cursor }} |
        ForEach-Object {{ $_.Extent.Text }})
    $command = $before | Where-Object {{ $_ -cin {_commands(",", "'")} }} | Select-Object -First 1
    $key = "${{command}}:$($before[-1])"
    if (-not $offers.ContainsKey($key)) {{ $key = "${{command}}:" }}
    $offers[$key] -split ' ' | Where-Object {{ $_ -and $_.StartsWith($typed) }}
}}
"""


_SHELLS = {"bash": _bash, "elvish": _elvish, "fish": _fish, "powershell": _powershell, "zsh": _zsh}
