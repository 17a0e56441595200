"""A missing, wrong or damaged jq is no item's fault."""

import io
import zipfile

import pytest
from support import hazards
from support.hazards import item_lines, pull, subscribe, total
from support.printed import batch


def repacked(wheel, change):
    """The wheel, with its library's name and content changed."""
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(wheel)) as old, zipfile.ZipFile(output, "w") as new:
        (name,) = [name for name in old.namelist() if name.startswith("jq.cpython")]
        new.writestr(*change(name, old.read(name)))
    return output.getvalue()


DAMAGE = {
    "empty": (lambda _: b"", "is damaged"),
    "truncated": (lambda wheel: wheel[:200_000], "is damaged"),
    "overwritten": (lambda wheel: wheel[:200_000] + bytes(99) + wheel[200_099:], "is damaged"),
    "other-python": (
        lambda wheel: repacked(wheel, lambda _, code: ("jq.cpython-38-x86_64-linux-gnu.so", code)),
        "is for another Python or platform",
    ),
    "not-a-library": (
        lambda wheel: repacked(wheel, lambda name, _: (name, b"text" * 999)),
        "does not load",
    ),
    "truncated-library": (
        lambda wheel: repacked(wheel, lambda name, code: (name, code[:100_000])),
        "jq crashed as it started",
    ),
}


@pytest.fixture
def user(make_user, built, tmp_path):
    user = make_user(hazards.copy_of(built, tmp_path / "copy"))
    subscribe(user, "--filter", ".payload > 0")
    user.publish("q", 1)
    for file in user.cache.iterdir():
        file.unlink()
    return user


@pytest.fixture
def wheel(user):
    return next(user.program.parent.glob("*.whl"))


@pytest.mark.parametrize(("damage", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_a_named_pull_names_a_bad_wheel_and_keeps_its_position(user, wheel, damage, cause):
    sound = wheel.read_bytes()
    wheel.write_bytes(damage(sound))
    assert cause in user.fails(1, "pull", "s", "--as", "reviewer")
    wheel.write_bytes(sound)
    output = pull(user)
    assert (item_lines(output), total("errors", output)) == (["[q#1] 1"], 0)


@pytest.mark.parametrize(
    "command",
    [
        ("pull", "s", "--as", "reviewer"),
        ("subscribe", "t", "--as", "w1", "--queue", "q", "--template", ".id"),
        ("publish", "q", "--jq", ".", "2"),
    ],
    ids=lambda command: command[0],
)
def test_a_missing_wheel_is_asked_for_by_name(user, wheel, command):
    wheel.unlink()
    before = user("status")
    assert f"put {wheel.name} beside {user.program}" in user.fails(1, *command)
    assert user("status") == before


def test_check_finds_a_missing_wheel(user, wheel):
    wheel.unlink()
    assert user.fails(2, "check").startswith("subscription s: expressions need jq")


def test_a_bad_wheel_does_not_hide_a_good_one(user, wheel):
    wheel.with_name(wheel.name.replace("manylinux", "a", 1)).write_bytes(b"junk")
    assert item_lines(pull(user)) == ["[q#1] 1"]


def test_a_due_pull_without_jq_serves_the_others_and_reports_once(user, wheel):
    subscribe(user, name="plain")
    subscribe(user, "--template", ".id", name="shaped")
    away = wheel.rename(wheel.with_suffix(".away"))
    due = ("pull", "--due", "--as", "reviewer")
    assert user(*due) == (
        batch("plain", "reviewer", "[q#1] 1")
        + batch("s", "reviewer", errors=1)
        + batch("shaped", "reviewer", errors=1)
    )
    assert user(*due) == ""
    assert user.status("s", "reviewer")["last_error"].startswith("expressions need jq")
    away.rename(wheel)
    assert item_lines(user(*due)) == ["[q#1] 1", "1"]


@pytest.mark.parametrize("stored", ["nonsense", '"x" * 2e9'])
def test_rules_that_no_longer_compile_blame_no_item(user, stored):
    subscribe(user, "--filter", "true", name="t")
    hazards.sql(user.database, "UPDATE subscriptions SET filter_jq = ? WHERE name = 's'", stored)
    message = user.fails(1, "pull", "s", "--as", "reviewer")
    assert "no longer compiles" in message and "column" not in message
    output = user("pull", "--due", "--as", "reviewer")
    assert (item_lines(output), total("errors", output)) == (["[q#1] 1"], 1)
    assert user("pull", "--due", "--as", "reviewer") == ""
    assert user.status("s", "reviewer")["cursor"] == 0
    subscribe(user, "--filter", "true")
    assert item_lines(pull(user)) == ["[q#1] 1"]
