"""The ways in which the one file is started."""

import pytest
from support.checkout import copy_into, filtered_round_trip, wheel_beside
from support.user import finish

import tundish

VERSION_LINE = f"tundish {tundish.__version__}\n"


@pytest.fixture(params=[[], ["python3"]], ids=["directly", "through python3"])
def launch(request):
    return request.param


def test_renamed_in_a_folder_with_an_awkward_name(user, built, launch):
    copy = copy_into(user.work / 'my "own" $tools\' é', built, wheel_beside(built))
    renamed = copy.rename(copy.with_name("in box"))
    filtered_round_trip(user, *launch, renamed)
    first, *rest = [*launch, renamed]
    assert user(*rest, "docs", program=first) == user("docs")


def test_through_a_chain_of_relative_symlinks(user, built, launch):
    copy_into(user.work / "opt", built, wheel_beside(built))
    (user.work / "first").symlink_to("opt/tundish.pyz")
    (user.work / "second").symlink_to("first")
    filtered_round_trip(user, *launch, "./second")


def test_no_module_comes_from_the_working_directory(user, built, launch):
    for name in ("jq", "tundish", "json", "sqlite3", "_sqlite3", "zipfile", "select"):
        (user.work / f"{name}.py").write_text("raise SystemExit('imported from the folder')")
    filtered_round_trip(user, *launch, built)


def test_a_direct_start_ignores_pythons_environment_variables(user):
    hostile = {"PYTHONHOME": "/nonesuch", "PYTHONINSPECT": "1", "PYTHONVERBOSE": "1"}
    assert user("--version", env=hostile) == VERSION_LINE


def test_copying_a_file_over_it_does_not_disturb_a_running_stream(make_user, built, tmp_path):
    copy = copy_into(tmp_path / "opt", built, wheel_beside(built))
    user = make_user(copy)
    publisher = user.start("publish", "q", "--each", "--jq", ". + 1", bufsize=0)
    publisher.stdin.write(b"1\n")
    assert publisher.stdout.readline() == b"1\n"
    copy.write_bytes(b"half of a newer file")
    done = finish(publisher, "2\n{oops}")
    assert (done.code, done.out) == (1, "2\n")
    assert done.err.startswith("tundish: invalid JSON at line 3")


def test_a_damaged_image_in_the_archive_is_not_run(make_user, built, tmp_path):
    copy = copy_into(tmp_path / "opt", built)
    copy.write_bytes(copy.read_bytes().replace(b"no item ", b"NO ITEM ", 1))
    assert make_user(copy).fails(2, "show", 9) == "no item 9"


def test_a_working_directory_that_is_gone_does_no_harm(user):
    done = user.shell("mkdir gone; cd gone; rmdir ../gone; tundish publish q 1 --jq .")
    assert (done.code, done.out) == (0, "1\n")
