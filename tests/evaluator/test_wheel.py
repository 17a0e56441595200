"""Where jq comes from, and what works without it."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import program
from support.checkout import copy_into, filtered_round_trip, wheel_beside
from support.printed import batch
from support.user import PYTHON

NEEDS_JQ = ("publish", "q", "1", "--jq", ".")


@pytest.fixture
def venv(tmp_path):
    """A Python with nothing installed, whatever the machine's own has."""
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    return tmp_path / "venv"


@pytest.fixture
def site_packages(venv):
    return venv / "lib/python{}.{}/site-packages".format(*sys.version_info)


@pytest.fixture
def bare(make_user, built, venv, tmp_path):
    """A user who has the file and Python, and no jq."""
    user = make_user(copy_into(tmp_path / "opt", built))
    user.env["PATH"] = f"{venv}/bin:{user.env['PATH']}"
    return user


def unpack(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)


def test_without_jq_all_but_expressions_works(bare):
    bare.configure("queues: {q: {max_items: 1}}")
    bare("subscribe", "work", "--as=w1", "--queue=q", "--share=one", "--consume=on-ack")
    bare("publish", "q", "--each", "--text", "--dedupe=1h", stdin="a\na\n")
    assert bare("pull", "--due", "--as=w1") == batch("work", "w1", '[q#1] "a"', lease=600)
    assert bare("ack", 1, "--as=w1") == "acked 1\n"
    assert bare("check") == "ok\n"


def test_without_jq_an_expression_names_the_pinned_wheel_that_mends_it(bare):
    message = bare.fails(1, "subscribe", "inbox", "--as=w1", "--queue=q", "--filter=.")
    (name,) = re.findall(r"jq-\S+\.whl", message)
    assert name in (program.ROOT / "vendor/jq.sha256").read_text().split()
    assert (bare.fails(1, *NEEDS_JQ).count(name), bare("list"), bare("status")) == (1, "", "")
    copy_into(bare.program.parent, program.ROOT / "vendor" / name)
    filtered_round_trip(bare)


def test_an_embedded_wheel_makes_it_strictly_one_file(bare):
    program.build(bare.program.parent, "--embed")
    assert list(bare.program.parent.iterdir()) == [bare.program]
    filtered_round_trip(bare)


@pytest.mark.parametrize("launch", [[], ["python3"]], ids=["directly", "through python3"])
def test_with_no_wheel_an_installed_jq_serves(bare, built, site_packages, launch):
    unpack(wheel_beside(built), site_packages)
    filtered_round_trip(bare, *launch, bare.program)


def test_a_wheel_comes_before_an_installed_jq(bare, built, site_packages):
    (site_packages / "jq.py").write_text("raise SystemExit('the installed one')")
    copy_into(bare.program.parent, wheel_beside(built))
    filtered_round_trip(bare)


def test_jq_never_comes_from_the_working_directory(bare, built):
    unpack(copy_into(bare.work, wheel_beside(built)), bare.work)
    assert "need jq" in bare.fails(1, *NEEDS_JQ)
    for path in ("", ".", str(bare.work)):
        started = {"program": "python3", "env": {"PYTHONPATH": path}}
        assert "need jq" in bare.fails(1, bare.program, *NEEDS_JQ, **started)


def test_wheels_that_cannot_serve_are_named_and_then_passed_over(bare, built):
    folder, wheel = bare.program.parent, wheel_beside(built)
    (folder / "jq-0-truncated.whl").write_bytes(wheel.read_bytes()[:100_000])
    with zipfile.ZipFile(folder / "jq-0-foreign.whl", "w") as archive:
        archive.writestr("jq.cpython-38-darwin.so", "")
    message = bare.fails(1, *NEEDS_JQ)
    assert "truncated.whl is damaged" in message
    assert "foreign.whl is for another Python or platform" in message
    shutil.copy(wheel, folder / "jq-renamed (1).whl")
    assert bare(*NEEDS_JQ) == "1\n"


def test_a_python_without_memfd_create_needs_no_cache_either(user):
    user.cache.parent.write_text("a file where the folder would be")
    script = """import posix, sys
vars(posix).pop("memfd_create", None)
sys.path.insert(0, sys.argv[1])
import tundish
tundish.Inbox().publish_input("q", [b"1"], print, jq=".")"""
    assert user("-ISc", script, user.program, program="python3") == "[1]\n"
