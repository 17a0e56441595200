"""Fixtures. `user` runs the built file on SQLite, and `anyone` runs it on each engine in turn."""

import itertools
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import hypothesis
import pytest
from support import postgres, program
from support.scram import quick_verifier
from support.user import User

from tundish.system import home

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.register_profile("fuzz", max_examples=50_000, deadline=None, database=None)
hypothesis.settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


# Under `nohup` or `&`, commands would inherit these as ignored. They inherit no handler.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "postgres" in item.nodeid or "/test_real_" in item.nodeid:
            item.add_marker("heavy")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test skips when a program is missing. CI installs them all, so there it fails."""
    report = yield
    if report.skipped and os.environ.get("TUNDISH_TESTS_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _scratch_home_in_this_process(tmp_path, monkeypatch):
    monkeypatch.setattr(home, "find", lambda: str(tmp_path))
    monkeypatch.delenv("TUNDISH_AS", raising=False)


@pytest.fixture(scope="session")
def open_folder():
    """A folder that other uids can read, unlike pytest's own."""
    folder = Path(tempfile.mkdtemp(prefix="tundish-tests-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def quick_folder(tmp_path):
    """A folder in memory, for a small database whose thousands of commits would wait for a disk."""
    parent = "/dev/shm" if os.access("/dev/shm", os.W_OK) else tmp_path
    with tempfile.TemporaryDirectory(prefix="tundish-tests-", dir=parent) as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def built(open_folder):
    return program.build(open_folder)


@pytest.fixture(scope="session")
def pretence(open_folder):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("a scratch home in passwd needs Linux and a C compiler")
    return program.compile_pretence(open_folder)


@pytest.fixture
def make_user(tmp_path, built, pretence):
    users, numbers = [], itertools.count()

    def make(program=built, **options):
        users.append(User(tmp_path / f"user{next(numbers)}", program, pretence, **options))
        return users[-1]

    yield make
    for user in users:
        user.end_processes()
        shutil.rmtree(user.cache, ignore_errors=True)  # They would add up to gigabytes.


@pytest.fixture
def user(make_user):
    return make_user()


@pytest.fixture
def reviewer(user):
    """A user whose subscriber `reviewer` reads the queue `q` through the subscription `s`."""
    user("subscribe", "s", "--as", "reviewer", "--queue", "q")
    return user


@pytest.fixture
def closed_pipe():
    """The writing end of a pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture(scope="session")
def server():
    """Shared by the tests. One that stops or kills a server starts its own."""
    if postgres.find_programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    with postgres.Server(fsync="off") as running:
        running.sql(f"ALTER ROLE tundish PASSWORD '{quick_verifier(postgres.PASSWORD)}'")
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request):
    return request.param


@pytest.fixture
def on_server(engine, request):
    """A new database on the server, or None when the engine is SQLite."""
    made = request.getfixturevalue("server").new_database() if engine == "postgresql" else None
    yield made
    if made:
        made.drop()


@pytest.fixture
def anyone(on_server, user):
    if on_server:
        user.connect(on_server)
    return user


@pytest.fixture
def database(on_server, tmp_path):
    """A new database for `Inbox`, on each engine in turn."""
    return on_server.url if on_server else str(tmp_path / "inbox.db")
