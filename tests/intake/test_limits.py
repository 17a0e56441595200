"""Input at a limit is taken. Past it, it is refused by name, without being read to its end."""

import pytest
from support.hazards import MIB
from support.printed import batch, listed

MEMORY_CAP = "ulimit -v 400000"
SUBSCRIBE = ("subscribe", "s", "--as", "w1", "--queue")


def endless(text):
    return f"yes '{text}' | tr -d '\\n'"


@pytest.mark.parametrize(
    ("flags", "source", "limit"),
    [
        pytest.param("", "printf '\"'; " + endless("x"), "16 MiB", id="string"),
        pytest.param("", "printf '\"'; " + endless("\\n"), "16 MiB", id="escapes"),
        pytest.param("", endless("1"), "16 MiB", id="number"),
        pytest.param("", "printf [; " + endless("[],"), "16 MiB", id="array"),
        pytest.param("", "printf [; " + endless("1,"), "16 MiB", id="numbers"),
        pytest.param("", "printf [; yes ''", "16 MiB", id="line-ends"),
        pytest.param("--each", "printf {; yes '\"a\":{},'", "16 MiB", id="each"),
        pytest.param("--each", "printf '\"'; " + endless("x"), "16 MiB", id="each-string"),
        pytest.param("--text", "yes", "16 MiB", id="text"),
        pytest.param("--text --each", endless("é"), "16 MiB", id="line"),
        pytest.param("--text", "head -c 16000000 /dev/zero", "16 MiB", id="text-once-escaped"),
        pytest.param("--jq '[128512] | implode * 43e5'", "echo 1", "16 MiB", id="jq-output"),
        pytest.param("", endless("["), "256", id="arrays"),
        pytest.param("--each", endless('{"a":'), "256", id="objects"),
        pytest.param("--jq 'reduce range(257) as $_ (.; [.])'", "echo 1", "256", id="jq-nesting"),
        pytest.param("--key-from 'tostring * 1025'", "echo 1", "1024 bytes", id="key-from"),
    ],
)
def test_input_past_a_limit(user, flags, source, limit):
    script = f"{MEMORY_CAP}; exec tundish publish q {flags} < <(exec 2>/dev/null; {source})"
    assert limit in user.fails(1, "-c", script, program="bash")
    assert user("list") == ""


def test_a_payload_of_exactly_16_mib_is_kept_whole(anyone):
    largest = '"' + "x" * (16 * MIB - 2) + '"'
    assert "16 MiB" in anyone.fails(1, "publish", "q", stdin='"x' + largest[1:])
    assert anyone("publish", "q", stdin=largest + "\n") == "1\n"
    assert listed(anyone, "q", "payload") == [largest[1:-1]]


def test_the_largest_array_of_numbers_is_published_and_shown_in_little_memory(user):
    (user.work / "numbers").write_text("[" + "1," * (8 * MIB - 2) + "1]")
    assert user("-c", f"{MEMORY_CAP}; exec tundish publish q <numbers", program="bash") == "1\n"
    shown = user.shell(f"{MEMORY_CAP}; tundish show 1 | grep -c '^    1'")
    assert (shown.out, shown.err) == (f"{8 * MIB - 1}\n", "")


@pytest.mark.parametrize(("levels", "code"), [(256, 0), (257, 1)])
def test_a_long_value_has_the_same_limit_on_nesting(user, levels, code):
    done = user.run("publish", "q", stdin="[" * levels + f'"{"[" * 2 * MIB}"' + "]" * levels)
    assert (done.code, "256" in done.err) == (code, bool(code))


def test_nesting_of_exactly_256_reaches_an_expression(user):
    deepest = "[" * 256 + "]" * 256
    assert "256" in user.fails(1, "publish", "q", f"[{deepest}]")
    assert user("publish", "q", deepest) == "1\n"
    user.subscribe("--filter", ".payload | length == 1", name="plain")
    user.subscribe("--template", ".payload", name="shaped")
    assert user("pull", "plain", "--as", "w1") == batch("plain", "w1", f"[q#1] {deepest}")
    assert user("pull", "shaped", "--as", "w1") == batch("shaped", "w1", deepest)
    assert "".join(user("show", 1).split()).count(deepest) == 1


@pytest.mark.parametrize(
    "command",
    [("publish", "{}", "1"), ("publish", "q", "1", "--key", "{}"), (*SUBSCRIBE, "{}")],
    ids=["queue", "key", "subscribed-queue"],
)
def test_names_and_keys_are_limited_in_bytes(anyone, command):
    longest = "é" * 512
    assert "1024 bytes" in anyone.fails(2, *(word.format(longest + "x") for word in command))
    assert anyone("list") == ""
    assert anyone(*(word.format(longest) for word in command))


@pytest.mark.parametrize(
    "command",
    [
        (*SUBSCRIBE, "q", "--filter"),
        (*SUBSCRIBE, "q", "--template"),
        ("publish", "q", "1", "--jq"),
        ("publish", "q", "1", "--key-from"),
    ],
    ids=lambda command: command[-1],
)
def test_an_expression_is_limited_to_64_kib(user, command):
    longest = ".".ljust(64 * 1024)
    assert "64 KiB" in user.fails(2, *command, longest + " ")
    assert user(*command, longest)


def test_the_config_is_limited_to_1_mib(user):
    largest = "format: 1\n#".ljust(MIB, "x")
    user.config.write_text(largest)
    assert user("check") == "ok\n"
    user.config.write_text(largest + "x")
    assert "1 MiB" in user.fails(2, "check")


def test_an_endless_config_is_not_read_to_its_end(user):
    script = f"{MEMORY_CAP}; exec tundish --config /dev/zero check"
    assert "1 MiB" in user.fails(2, "-c", script, program="bash")
