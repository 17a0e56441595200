"""The file on Pythons that did not build it: each of TUNDISH_TESTS_PYTHONS, or one from PATH."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import program
from support.checkout import filtered_round_trip
from support.hooks import batch, context, event
from support.mcp_wire import serve, text, tool
from support.user import PYTHON, Result

import tundish

VERSION_LINE = f"tundish {tundish.__version__}\n"
WITH_A_WHEEL = "python{}.{}".format(*sys.version_info)
SHOW = ("show", "1", "--jq", ".payload.a")
NAMED = os.environ.get("TUNDISH_TESTS_PYTHONS", "").split()
ON_PATH = [f"python3.{minor}" for minor in range(9, 30)]


@pytest.fixture(scope="module", params=[[name] for name in NAMED] or [ON_PATH])
def other_python(request):
    """The path and version of a supported Python of another minor version than the tests'."""
    ask = "import os, sys; print(sys.version_info[1], os.path.realpath(sys.executable))"
    for name in filter(shutil.which, request.param):
        done = subprocess.run([name, "-c", ask], capture_output=True, text=True)
        minor, _, path = done.stdout.strip().partition(" ")
        if done.returncode == 0 and 9 <= int(minor) != sys.version_info[1]:
            return path, f"3.{minor}"
    return pytest.skip("no other Python 3.9+ is on PATH or in TUNDISH_TESTS_PYTHONS")


@pytest.fixture(scope="module")
def built_for_other(other_python, tmp_path_factory):
    return program.build(tmp_path_factory.mktemp("other"), "--python", other_python[1])


@pytest.fixture
def stranger(make_user, built_for_other, other_python):
    """A user whose python3 is not the one that built the file."""
    return make_user(built_for_other, python=other_python[0])


def test_another_python_compiles_the_program_once_and_caches_it(stranger):
    assert stranger("--version") == VERSION_LINE
    (image,) = stranger.cache.glob("image-*")
    written = image.stat()
    filtered_round_trip(stranger)
    filtered_round_trip(stranger, "python3", stranger.program)
    assert stranger("docs", "what-is-tundish").startswith("# ")
    assert (image.stat().st_ino, image.stat().st_mtime) == (written.st_ino, written.st_mtime)


def test_another_python_replaces_a_damaged_image(stranger):
    stranger("--version")
    (image,) = stranger.cache.glob("image-*")
    image.write_bytes(image.read_bytes()[:5000])
    assert stranger.run("--version") == Result(0, VERSION_LINE, "")
    assert image.stat().st_size > 5000


def test_another_python_needs_no_cache(stranger):
    stranger.cache.parent.write_text("a file where the folder would be")
    filtered_round_trip(stranger)
    assert stranger("--db=a.db", "publish", "q", "1", env={"PRETEND_HOME": ""}) == "1\n"


def test_another_python_serves_a_hook_and_mcp_from_either_engine(stranger, on_server):
    if on_server:
        stranger.connect(on_server)
    stranger.subscribe(name="s", to="reviewer")
    assert stranger("publish", "q", '{"a": [1.0, "é"]}') == "1\n"
    reply = stranger("hook", "claude", "--as", "reviewer", stdin=event("UserPromptSubmit"))
    assert context(reply).rstrip() == batch('[q#1] {"a":[1.0,"é"]}').rstrip()
    [shown] = serve(stranger, tool("show", id=1))
    assert json.loads(text(shown))["payload"] == {"a": [1.0, "é"]}


def test_threads_of_a_program_can_all_begin_at_once(stranger):
    """Each is the first to need most of the modules, which then come through zipimport."""
    source = f"""if True:
        import sys, threading
        sys.path.insert(0, {str(stranger.program)!r})
        import tundish

        def work(name):
            gate.wait()
            with tundish.Inbox() as inbox:
                inbox.subscribe(name, name, name, filter=".payload")
                inbox.publish(name, 1)
                pulled.append(len(inbox.pull(None, name, json=True).items))

        sys.setswitchinterval(1e-5)
        gate, pulled = threading.Barrier(4), []
        threads = [threading.Thread(target=work, args=[name]) for name in "abcd"]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        print(pulled)
    """
    assert stranger("-c", source, program="python3") == "[1, 1, 1, 1]\n"


@pytest.fixture
def wheelless(make_user, built, other_python):
    """A user whose python3 has no wheel, and with no other Python on PATH."""
    user = make_user(built, python=other_python[0])
    user.env["PATH"] = str(user.bin)
    user.publish("q", {"a": 1})
    assert "need jq" in user.fails(1, *SHOW)
    return user


def test_jq_runs_under_the_python_that_the_wheel_is_for_and_install_names_it(wheelless):
    (wheelless.bin / WITH_A_WHEEL).symlink_to(PYTHON)
    assert wheelless(*SHOW) == "1\n"
    assert f"{wheelless.bin / WITH_A_WHEEL} -ISc" in wheelless("install", "claude", "--print")


def test_jq_runs_under_the_python_of_the_installed_hooks(wheelless):
    wheelless(wheelless.program, "install", "claude", "--as", "reviewer", program=PYTHON)
    assert wheelless(*SHOW) == "1\n"


@pytest.mark.parametrize("place", ["relative", "checkout", "served", "outside"])
def test_a_hook_takes_no_python_from_where_an_agent_can_write(wheelless, place):
    subscribe = ("subscribe", "s", "--as=reviewer", "--queue=q", "--filter=.payload")
    wheelless(wheelless.program, *subscribe, program=PYTHON)
    folder = (wheelless.work if place in ("relative", "checkout") else wheelless.root) / place
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / WITH_A_WHEEL).symlink_to(PYTHON)
    if place == "checkout":
        subprocess.run(["git", "init", "--quiet", wheelless.work], check=True)
    wheelless.env["PATH"] += ":relative/bin" if place == "relative" else f":{folder}/bin"
    prompt = event("UserPromptSubmit", cwd=str(wheelless.root / "served"))
    reply = wheelless("hook", "claude", "--as=reviewer", stdin=prompt)
    assert ("[q#1]" in reply) == (place == "outside")
