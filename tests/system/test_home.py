"""Where the home is, and what is said when it is full, read-only or missing."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import hazards
from support.hazards import MIB, item_lines, pull, subscribe, total
from support.user import finish

UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")
NO_PASSWD_ENTRY = {"PRETEND_HOME": ""}


@pytest.fixture
def mount(user):
    """Mounts on the user's home, in a namespace that its later commands run in."""
    programs = shutil.which("unshare") and shutil.which("nsenter")
    if not programs or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this machine gives no mount namespaces")

    def mount(*options):
        script = ("sh", "-c", 'mount "$@" && exec cat', "sh", *options, user.home)
        holder = user.start(*UNSHARE[1:], *script, program="unshare")
        assert hazards.send(holder, "ready") == "ready", holder.stderr.read()
        enter = f"nsenter --target {holder.pid} --user --mount --preserve-credentials"
        command = user.bin / "tundish"
        command.unlink()
        command.write_text(f'#!/bin/sh\nexec {enter} {user.program} "$@"\n')
        command.chmod(0o755)
        return Path(f"/proc/{holder.pid}/root{user.home}")

    return mount


@pytest.fixture
def small_home(mount):
    return mount("-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs")


def fill(home):
    with pytest.raises(OSError, match="No space left"):
        (home / "ballast").write_bytes(bytes(5 * MIB))
    return home / "ballast"


def test_a_full_disk_before_there_is_a_database(user, small_home):
    ballast = fill(small_home)
    assert "free some space" in user.fails(1, "publish", "q", "1")
    ballast.unlink()
    assert user("publish", "q", "1") == "1\n"


def test_a_full_disk_fails_a_publish_and_a_pull_and_loses_nothing(user, small_home):
    subscribe(user)
    user.publish("q", 1)
    ballast = fill(small_home)
    assert "free some space" in user.fails(1, "publish", "q", "2")
    assert "free some space" in user.fails(1, "pull", "s", "--as", "reviewer")
    ballast.unlink()
    assert item_lines(pull(user)) == ["[q#1] 1"]


def test_a_disk_that_fills_between_printing_and_the_commit_repeats_the_item(user, small_home):
    subscribe(user)
    stream = user.start("publish", "q", "--each")  # It keeps the log and its index in place.
    assert hazards.send(stream, 1) == "1"
    ballast = fill(small_home)
    result = user.run("pull", "s", "--as", "reviewer")
    assert (result.code, item_lines(result.out)) == (1, ["[q#1] 1"])
    assert "free some space" in result.err
    ballast.unlink()
    assert item_lines(pull(user)) == ["[q#1] 1"]


def test_a_stream_that_fills_the_disk_keeps_every_id_that_it_printed(user, small_home):
    (small_home / "ballast").write_bytes(bytes(MIB))
    stream = user.start("publish", "q", "--each", "--text")
    printed = []
    while line := hazards.send(stream, "x" * 200_000):
        printed.append(int(line))
    result = finish(stream)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert "free some space" in result.err
    (small_home / "ballast").unlink()
    assert printed
    assert [item["id"] for item in user.json_lines("list", "q")] == printed


def test_filters_work_when_the_cache_has_no_room(user, small_home):
    fill(small_home)
    assert user("--db", user.work / "inbox.db", "publish", "q", "--jq", ". + 1", "1") == "1\n"
    assert list((small_home / ".cache/tundish").iterdir()) == []


def test_filters_work_when_the_home_allows_no_programs(user, mount):
    mount("-t", "tmpfs", "-o", "noexec,mode=700", "tmpfs")
    subscribe(user, "--filter", ".payload == 2")
    user.publish("q", 1, 2)
    assert item_lines(pull(user)) == ["[q#2] 2"]


def test_a_read_only_home_asks_for_another_database(user, mount):
    mount("--bind", "-o", "ro", user.home)
    message = user.fails(1, "publish", "q", "1")
    assert message.startswith(f"cannot use {user.database}: ")
    assert "--db" in message
    assert user("--db", user.work / "inbox.db", "publish", "q", "--jq", ". + 1", "1") == "1\n"


@pytest.mark.parametrize("sign", [None, "CODEX_SANDBOX_NETWORK_DISABLED", "SANDBOX_RUNTIME"])
def test_a_sandbox_is_pointed_to_the_mcp_tool_and_not_to_another_database(user, mount, sign):
    """Without a sign of the sandbox, it is enough that the inbox exists."""
    if sign is None:
        user.publish("q", 1)
    mount("--bind", "-o", "ro", user.home)
    message = user.fails(1, "publish", "q", "1", env=sign and {sign: "1"})
    assert message.endswith("use tundish's MCP tool publish")
    assert "--db" not in message and "another" not in message


def test_a_limit_on_file_size_is_met_like_a_full_disk(user):
    user.publish("q", 1)
    script = "ulimit -f 200; exec tundish publish q --text"
    assert "free some space" in user.fails(1, "-c", script, program="bash", stdin="x" * MIB)
    assert user.publish("q", 2) == [2]
    hazards.assert_sound(user)


def test_a_uid_that_passwd_lacks_is_asked_for_a_database(user):
    message = user.fails(2, "publish", "q", "1", env=NO_PASSWD_ENTRY)
    assert "passwd" in message and "--db" in message
    assert list((user.root / "env-home").iterdir()) == []


def test_a_uid_that_passwd_lacks_can_do_everything_with_db(user):
    def run(*args):
        return user("--db", "inbox.db", *args, env=NO_PASSWD_ENTRY)

    run("subscribe", "s", "--as", "reviewer", "--queue", "q", "--filter", ".payload == 1")
    run("publish", "q", "1")
    assert total("delivered", run("pull", "s", "--as", "reviewer")) == 1
    assert [file.name for file in user.work.iterdir()] == ["inbox.db"]
    assert list((user.root / "env-home").iterdir()) == []


def test_no_environment_variable_moves_the_home(user):
    elsewhere = user.root / "env-home"
    for folder in (".config/tundish", "tundish"):
        (elsewhere / folder).mkdir(parents=True)
        (elsewhere / folder / "config.yml").write_text("not: a config")
    names = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "TUNDISH_DB")
    before = sorted(elsewhere.rglob("*"))
    user("publish", "q", "1", "--jq", ".", env=dict.fromkeys(names, str(elsewhere)))
    assert user("--db", user.database, "list") == "q\t1\n"
    assert sorted(elsewhere.rglob("*")) == before


@pytest.mark.parametrize("limit", ["the disk", "the size of a file"])
def test_a_hook_gives_no_item_that_it_has_no_room_to_record(user, request, limit):
    home = limit == "the disk" and request.getfixturevalue("small_home")
    subscribe(user)
    stream = user.start("publish", "q", "--each")  # It keeps the log open, so a write can begin.
    assert hazards.send(stream, '"news"') == "1"
    ballast = home and fill(home)
    event = '{"hook_event_name": "PostToolUse", "session_id": "s"}'
    hook = "tundish hook claude --as reviewer"
    refused = user.shell(hook if home else f"ulimit -f 40; {hook}", stdin=event)
    assert (refused.code, refused.out) == (0, "") and "free some space" in refused.err
    if ballast:
        ballast.unlink()
    assert [user.shell(hook, stdin=event).out.count("news") for _ in range(2)] == [1, 0]
