"""`build_zipapp.py`, run in copies of the project with no package index."""

import ast
import hashlib
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support.checkout import copy_into, copy_project, run_build, wheel_beside
from support.program import ROOT

PLATFORMS = ["linux-x86_64", "linux-aarch64", "musl-x86_64", "musl-aarch64"]
PLATFORMS += ["macos-x86_64", "macos-arm64"]


@pytest.fixture
def clone(tmp_path):
    return copy_project(tmp_path / "project")


@pytest.fixture
def project(clone, built):
    """A clone that has this Python's wheel in vendor/."""
    copy_into(clone / "vendor", wheel_beside(built))
    return clone


@pytest.fixture
def stocked(clone):
    """A clone with a stand-in for every pinned wheel, and pins that match them."""
    pins = clone / "vendor/jq.sha256"
    names = pins.read_text().split()[1::2]
    for name in names:
        (clone / "vendor" / name).write_text(name)
    pins.write_text("".join(f"{hashlib.sha256(n.encode()).hexdigest()}  {n}\n" for n in names))
    return clone


def build(project, *options, **env):
    done = run_build(project, *options, **env)
    assert (done.returncode, done.stderr) == (0, "")
    return project / "dist/tundish.pyz"


def refusal(project, *options):
    done = run_build(project, *options)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert not (project / "dist").exists()
    return done.stderr


def test_an_offline_build_writes_an_executable_file_and_its_wheel(project, built):
    program = build(project)
    assert os.access(program, os.X_OK)
    assert sorted(os.listdir(program.parent)) == [wheel_beside(built).name, "tundish.pyz"]
    with zipfile.ZipFile(program) as archive:
        assert archive.testzip() is None
        assert f"tundish.{sys.implementation.cache_tag}.pyc" in archive.namelist()


def test_the_same_source_gives_the_same_bytes_anywhere(project, tmp_path):
    first = build(project, "--embed").read_bytes()
    assert build(project, "--embed", PYTHONHASHSEED="7").read_bytes() == first

    elsewhere = tmp_path / "another folder" / "é"
    shutil.copytree(project, elsewhere, ignore=shutil.ignore_patterns("dist"))
    for path in elsewhere.rglob("*"):
        os.utime(path, (1e9, 1e9))
        path.chmod(0o700)
    assert build(elsewhere, "--embed", cwd="/", TZ="Asia/Tokyo", LC_ALL="C").read_bytes() == first


def test_a_missing_wheel_is_fetched_into_vendor_with_pip(clone, built):
    pytest.importorskip("pip")
    wheel = wheel_beside(built)
    assert wheel.name in refusal(clone, "--embed")
    build(clone, PIP_FIND_LINKS=str(wheel.parent))
    assert (clone / "vendor" / wheel.name).read_bytes() == wheel.read_bytes()


def test_without_a_wheel_the_file_works_and_the_build_says_what_is_missing(clone, built, make_user):
    done = run_build(clone)
    assert done.returncode == 0 and wheel_beside(built).name in done.stderr
    assert "Filters, templates" in done.stderr
    user = make_user(clone / "dist/tundish.pyz")
    user("send", "@user", "Hello.")
    assert user("pull", "--due", "--as", "@user").endswith(": Hello.\n")
    assert "need jq" in user.fails(1, "show", "1", "--jq", ".id")


def test_a_python_that_is_too_old_is_told_so_before_it_meets_newer_syntax(clone):
    script = clone / "build_zipapp.py"
    ast.parse(script.read_text(), feature_version=(3, 6))
    pretend = f"import runpy, sys; sys.hexversion = 0x030812F0; runpy.run_path({str(script)!r})"
    done = subprocess.run([sys.executable, "-Ic", pretend], capture_output=True, text=True)
    assert done.returncode == 1 and "Python 3.9 or later is needed" in done.stderr


def test_a_wheel_that_does_not_match_its_hash_is_refused(project):
    (wheel,) = project.glob("vendor/*.whl")
    wheel.write_bytes(wheel.read_bytes() + b"\0")
    assert f"{wheel.name} does not match its hash" in refusal(project)


def test_each_python_gets_a_wheel_for_each_platform(stocked):
    pythons = ["--python=3.9", "--python=3.13"]
    program = build(stocked, *pythons, "--platform=musl-aarch64", "--platform=macos-x86_64")
    assert sorted(wheel.name.split("-", 3)[3] for wheel in program.parent.glob("*.whl")) == [
        "cp313-macosx_10_13_x86_64.whl",
        "cp313-musllinux_1_2_aarch64.whl",
        "cp39-macosx_10_9_x86_64.whl",
        "cp39-musllinux_1_2_aarch64.whl",
    ]


def test_embed_puts_the_wheels_and_their_licence_notes_inside(stocked):
    options = [f"--python=3.{minor}" for minor in range(9, 15)]
    program = build(stocked, "--embed", *options, *(f"--platform={name}" for name in PLATFORMS))
    assert os.listdir(program.parent) == ["tundish.pyz"]
    with zipfile.ZipFile(program) as archive:
        assert sum(name.endswith(".whl") for name in archive.namelist()) == 6 * len(PLATFORMS)
        assert archive.read("wheels/README.md") == (ROOT / "vendor/README.md").read_bytes()


def test_a_python_with_no_pinned_wheel_is_refused(project):
    assert "pins no wheel for cp38" in refusal(project, "--python=3.8")
