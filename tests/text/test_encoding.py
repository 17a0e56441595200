"""Text as editors, Windows, web pages and locales leave it, read by the built file."""

import codecs
import json

import pytest
from support.printed import batch, listed
from support.user import Result

CONFIG = """\
# La boîte de l'équipe
format: 1
database: données/inbox.db
queues:
  café:
    max_items: 2
    max_age: 7d
"""
PAYLOAD = """\
{
  "text": "Échec 挥 👩‍🔧",
  "ts": 1700000000.000100,
  "tags": ["ci", "e\u0301"]
}
"""
STORED = '{"text":"Échec 挥 👩‍🔧","ts":1700000000.000100,"tags":["ci","e\u0301"]}'

SAVED_AS = {
    "UTF-8": str.encode,
    "UTF-8 with a mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 from PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 1).replace(":\n", ":\r").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "stray spaces": lambda text: text.replace("\n", "  \n   \n").replace(": ", " :  ").encode(),
    "indented by four": lambda text: text.replace("  ", "    ").encode(),
}
CONFIGS = {
    **{form: save(CONFIG) for form, save in SAVED_AS.items()},
    "quoted": CONFIG.replace("café", '"caf\\u00e9"').replace("7d", "'7d'").encode(),
    "a marker and comments": ("---\n" + CONFIG.replace("\n", " # note\n")).encode(),
    "JSON": b'{"format": 1, "database": "donn\\u00e9es/inbox.db",'
    b' "queues": {"caf\\u00e9": {"max_items": 2}}}',
}
PAYLOADS = {
    **{form: save(PAYLOAD) for form, save in SAVED_AS.items()},
    "indented by tabs": PAYLOAD.replace("  ", "\t").encode(),
    "escapes": json.dumps(json.loads(PAYLOAD)).replace(".0001", ".000100").encode(),
}


def assert_the_config_applies(user, **options):
    user("publish", "café", "--each", stdin="1 2 3", **options)
    assert user("list", **options) == "café\t2\n"
    assert (user.work / "données/inbox.db").exists()


@pytest.mark.parametrize("form", CONFIGS)
def test_a_config_reads_the_same_however_it_was_saved(user, form):
    user.config.write_bytes(CONFIGS[form])
    assert_the_config_applies(user)


def test_a_config_with_accents_reads_the_same_in_an_ascii_locale(user):
    user.config.write_bytes(CONFIG.encode())
    assert_the_config_applies(user, env={"LC_ALL": "C", "PYTHONUTF8": "0"})


@pytest.mark.parametrize("form", PAYLOADS)
def test_a_payload_reads_the_same_however_it_was_saved(user, form):
    user.set_time(1000)
    assert user("publish", "q", stdin=PAYLOADS[form]) == "1\n"
    assert user("list", "q") == (
        f'{{"id":1,"queue":"q","key":null,"payload":{STORED},"created_at":1000}}\n'
    )


BAD_CONFIGS = {
    "Windows-1252": (CONFIG.encode("cp1252"), 1, "not valid UTF-8; save it as UTF-8"),
    "unmarked UTF-16": ("format: 1".encode("utf-16-le"), 1, "unmarked UTF-16"),
    "tabs": (CONFIG.replace("  ", "\t").encode(), 5, "a tab cannot indent"),
    "no-break indent": (CONFIG.replace("  ", "\xa0\xa0").encode(), 5, "U+00A0"),
    "no-break space": (CONFIG.replace(": ", ":\xa0").encode(), 2, "U+00A0"),
    "quoted number": (CONFIG.replace("2", '"2"').encode(), 6, "quotes make it text"),
    "curly quotes": (CONFIG.replace("7d", "“7d”").encode(), 7, 'not "“7d”"'),
    "thousands": (CONFIG.replace("2", "10,000").encode(), 6, 'a whole number, not "10,000"'),
    "code fence": (f"```yaml\n{CONFIG}```\n".encode(), 1, "Markdown fence"),
}


@pytest.mark.parametrize("form", BAD_CONFIGS)
def test_a_config_that_cannot_be_read_names_the_line_and_cause(user, form):
    content, line, cause = BAD_CONFIGS[form]
    user.config.write_bytes(content)
    message = user.fails(2, "check")
    assert message.startswith(f"{user.config}: line {line}: ")
    assert cause in message


BAD_PAYLOADS = {
    "Windows-1252": ('{"a": "É"}'.encode("cp1252"), "column 8: the byte 0xc9 is not valid UTF-8"),
    "unmarked UTF-16": (b"{\0}\0", "UTF-16 without a byte order mark"),
    "single quotes": (PAYLOAD.replace('"', "'").encode(), "enclosed in double quotes"),
    "a comment": (f"// note\n{PAYLOAD}".encode(), "invalid JSON at line 1, column 1"),
    "a last comma": (PAYLOAD.replace('"]', '",]').encode(), "invalid JSON at line 4"),
    "cut off": (PAYLOAD[:-2].encode(), "the input ends too soon"),
    "JSON lines": (f"{STORED}\n{STORED}\n".encode(), "use --each"),
}


@pytest.mark.parametrize("form", BAD_PAYLOADS)
def test_a_payload_that_cannot_be_read_names_the_cause_and_publishes_nothing(user, form):
    content, cause = BAD_PAYLOADS[form]
    assert cause in user.fails(1, "publish", "q", stdin=content)
    assert user("list") == ""


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "C"},
        {"LC_ALL": "POSIX", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"},
        {"LC_ALL": "xx_XX.nonesuch"},
    ],
    ids=lambda env: env["LC_ALL"],
)
@pytest.mark.parametrize("launch", [[], ["python3"]], ids=["directly", "through python3"])
def test_text_is_utf8_whatever_the_locale(user, env, launch):
    program, *start = [*launch, str(user.program)]

    def run(*args, **options):
        return user.run(*start, *args, program=program, env=env, **options)

    run("subscribe", "inbox", "--as", "w1", "--queue", "büro", "--template", '"→ \\(.payload)"')
    run("publish", "büro", "--key", "ключ", stdin='"日本 🙂"')
    assert run("pull", "inbox", "--as", "w1") == Result(0, batch("inbox", "w1", "→ 日本 🙂"), "")
    assert 'not "é"' in run("show", "é").err
    assert listed(user, "büro", "key") == ["ключ"]


def test_input_may_start_with_a_byte_order_mark(user):
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        user("publish", "q", stdin='\ufeff"é🙂"'.encode(encoding))
    user("publish", "q", "--text", stdin=codecs.BOM_UTF8 + "é🙂".encode())
    user("publish", "q", "--text", "--each", stdin="é🙂\r\n".encode("utf-32"))
    assert listed(user, "q", "payload") == ["é🙂"] * 7
