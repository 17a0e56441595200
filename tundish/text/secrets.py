"""Masking credentials by their well-known shapes, in plain text and in JSON, which stays valid.

Each pattern has cues, and runs only if the text holds one: importing `re` would add a third to a
pull. None searches past the place where it could begin again, so the time is linear.
"""

from __future__ import annotations

from tundish.hints import Any, Callable

MASK = "[secret]"
# A shape is known for what it is within this many characters. A URL's password is the exception.
REACH = 2048

_GITLAB = "pat ptt rt rtr dt cbt ft imt agent oas soat ffct wt".split()  # noqa: SIM905
# Not the end of a word such as "task-", but it may follow an escape or a colour code.
_SK = r"sk-(?:(?<![A-Za-z0-9]sk-)|(?<=\\[bfnrt]sk-)|(?<=\\u....sk-)|(?<=[\d[][mK]sk-)|(?<=%..sk-))"
_TOKENS = {
    "ghp_ gho_ ghu_ ghs_ ghr_": r"gh(?:s_\d+_[\w.-]{20,}|[pousr]_[A-Za-z0-9]{20,})",
    "github_pat_": r"github_pat_\w{22,}",
    " ".join(f"gl{kind}-" for kind in _GITLAB): (
        rf"gl(?:{'|'.join(_GITLAB)})-[\w-]{{20,}}(?:\.[a-z0-9]{{2}}\.[a-z0-9]{{9}})?"
    ),
    "GR1348941": r"GR1348941[\w-]{20,}",
    "xox xapp-": r"x(?:ox[a-z]|oxe\.xox[a-z]|app(?=-\d))-[\w%+/=-]{10,}",
    "AKIA ASIA": r"A[KS]IA[A-Z0-9]{16}(?![A-Z0-9])",
    "ABSK": r"ABSK[A-Za-z0-9+/]{100,}=*",
    "npm_": r"(?:(?<!\\)n|(?<=\\n))pm_[A-Za-z0-9]{30,}",  # An escape keeps its letter.
    "pypi-": r"pypi-(?:Ag[\w-]{20,}|[\w-]{80,})",
    "sk-": _SK + r"(?:(?:ant|proj|svcacct|admin|None|or-v1)-[\w-]{20,}|[A-Za-z0-9]{20}[\w-]*)",
    "AIza": r"AIza[\w-]{35,}",
    "hf_ gsk_ xai- pplx-": r"(?:hf_|gsk_|xai-|pplx-)[A-Za-z0-9]{30,}",
}

# Where a name is quoted its value must be too, or JSON's `null` or a number would be taken for one.
_QUOTE, _BLANKS = r"""\\{0,7}["']""", r"(?:[ \t]|\\t){0,40}"
_IS = (
    rf"(?:{_QUOTE}\]?{_BLANKS}(?::|=>?){_BLANKS}\[?b?{_QUOTE}"
    rf"|{_BLANKS}[:=]{_BLANKS}\[?(?!secret\])(?:{_QUOTE})?)"
)
_WORD = r"""[\w+/=~][^\s"'`\\,;)\]}]*"""  # not $TOKEN, <token> or ***
_PARAMETER = rf"""\w{{1,40}}=(?:{_QUOTE}(?![,:\]}}])[^"'\\\n]{{0,999}}{_QUOTE}|[^\s"'\\,]*)"""
_NO_PROSE = r"(?!(?-i:[A-Z]?[a-z]{1,15}|\d{1,3})[.:!?]?(?![\w+/=~.:!?@#-]))"
_CREDENTIALS = (
    rf"(?:digest|oauth|signature|hawk|aws4[\w-]{{0,30}}) {_PARAMETER}(?:, ?{_PARAMETER})*(?<!=)"
    rf"|(?:bearer|basic|token|negotiate|ntlm|bot|api-?key) {{1,9}}{_WORD}"
    rf"|(?:[a-z][a-z0-9-]{{0,30}} )?{_NO_PROSE}{_WORD}"
)
# Known by a label, in any letter case. The label is the first group, and stays.
_LABELLED = {
    "authorization": rf"(authorization{_IS})(?:{_CREDENTIALS})",
    "bearer": r"(bearer )(?=[a-z_-]{0,40}[0-9.])[\w.~+/=-]{20,}",
    "secret_access_key secretaccesskey aws_secret_key session_token sessiontoken x-amz-s": (
        r"((?:secret_?access_?key|aws_secret_key|session_?token|x-amz-s(?:ecurity-token|ignature))"
        rf"(?:{_IS}| ))[a-z0-9+/%=]{{40,}}"
    ),
    "_authtoken": rf"(_authtoken{_IS}){_WORD}",
    "hooks.slack.com/": r"(hooks\.slack\.com/(?:services|workflows|triggers)/)[\w/]{20,}",
    "?password= &password=": r"""([?&]password=)[^\s"'\\&]+""",
}

# After a port comes a path, where an @ means something else, as it does before an image's digest.
_NO_PORT, _AT_HOST = r"(?!\d{1,5}[/?#])", "(?=@(?!sha256:))"
_URL_PASSWORDS = (
    rf"""(:(?:\\{{0,3}}/){{2}}[^\s"\\/:[]{{0,256}}:){_NO_PORT}(?:[^\s"\\/]|\\\\)+{_AT_HOST}""",
    rf"""(://[^\s"\\/:[@]{{0,256}}:){_NO_PORT}(?![${{])[^\s"\\:@]+{_AT_HOST}""",  # with a slash
)

# A log may put a prefix on each line of a key, and may have lost its end.
_BASE64, _BREAK = "[A-Za-z0-9+/=]", r"(?:\s|\\{1,4}[nr]){1,80}"
_BETWEEN = "(?:(?!-----(?:BEGIN|END)).)"
_PRIVATE_KEY = (
    r"(?s)-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"((?:{_BREAK}{_BASE64}{{16,}}|{_BETWEEN}{{0,200}}?{_BASE64}{{60,}})*"
    rf"""(?:{_BETWEEN}{{0,1500}}-----END [A-Z0-9 ]{{0,40}}-----|{_BREAK}{_BASE64}+(?=["…]|$))?)"""
)


def mask(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _replace(_PRIVATE_KEY, _mask_key, text)
    if "@" in text and _may_hold_a_login(text):
        for pattern in _URL_PASSWORDS:
            text = _replace(pattern, rf"\1{MASK}", text)
    lowered = text.lower()
    for cues, pattern in _LABELLED.items():
        if any(cue in lowered for cue in cues.split()):
            text = _replace(f"(?i){pattern}", rf"\1{MASK}", text)
    cued = text.replace("task-", "").replace("disk-", "")
    for cues, pattern in _TOKENS.items():
        if any(cue in cued for cue in cues.split()):
            text = _replace(pattern, MASK, text)
    return text


def mask_start(start: str) -> str:
    """Mask the start of a longer text, and leave out its end, where a secret may have begun."""
    masked = mask(start)
    end = max(len(masked) - REACH, 0)
    before, is_url, rest = masked.rpartition("://")
    if is_url and not any(stop in rest for stop in ' \n"'):
        end = min(end, len(before))
    return masked[:end]


def read_masked(read: Callable[[int], str], length: int) -> str:
    """A text, masked: all of it, or at least `length` characters. `read(n)` gives its first n."""
    wanted = length + REACH
    while len(text := read(wanted)) >= wanted:
        if len(start := mask_start(text[:wanted])) >= length:
            return start
        wanted *= 4
    return mask(text)


def without_cut_words(message: str) -> str:
    """An error quotes only the start of a value, which may be too little to show its shape."""
    return _replace(r"[^\s(]{1,200}(?=\.\.\.|…)", "", message)


def _may_hold_a_login(text: str) -> bool:
    urls = text.replace("\\", "").split("://")[1:]
    return any(":" in url.partition('"')[0].partition(" ")[0].rpartition("@")[0] for url in urls)


def _mask_key(match: Any) -> str:
    """A key may be spread over several strings. What lies between them stays."""
    if not match[1]:
        return str(match[0])
    pieces = match[0].replace("\\\\", "").replace('\\"', "").split('"')
    return '"'.join(piece if index % 2 else MASK for index, piece in enumerate(pieces))


def _replace(pattern: str, replacement: str | Callable[[Any], str], text: str) -> str:
    import re

    return re.sub(pattern, replacement, text, flags=re.ASCII)
