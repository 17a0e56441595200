"""Locales, closed streams, and other things about the place where a command runs."""

import stat

import pytest
from support.printed import batch, ids, listed
from support.user import Result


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


def test_a_command_that_only_reads_is_silent_on_a_closed_stdout(user, closed_pipe):
    user("subscribe", "inbox", "--as", "w1", "--queue", "q")
    user.publish("q", 1)
    for line in ("list", "list q", "show 1", "status", "check", "prime", "docs --all", "--help"):
        assert user.run(*line.split(), stdout=closed_pipe) == Result(0, "", ""), line
        assert user.shell(f"tundish {line} >&-") == Result(0, "", ""), line


def test_a_pull_that_cannot_print_exits_1_and_consumes_nothing(anyone, closed_pipe):
    anyone("subscribe", "inbox", "--as", "w1", "--queue", "q")
    anyone.publish("q", 1)
    assert "nothing was consumed" in anyone.fails(1, "pull", "--due", "--as=w1", stdout=closed_pipe)
    assert anyone.shell("tundish pull inbox --as w1 >&-").code == 1
    assert anyone.shell("tundish pull inbox --as w1 >/dev/full").code == 1
    assert ids(anyone("pull", "inbox", "--as", "w1")) == [1]


def test_a_stream_goes_on_when_nobody_reads_its_ids(user, closed_pipe):
    numbers = "1\n" * 9000 + " " * 2_000_000 + "2"
    assert user.run("publish", "q", "--each", stdin=numbers, stdout=closed_pipe) == Result(
        0, "", ""
    )
    assert user("list") == "q\t9001\n"


def test_a_full_stdout_is_an_error(user):
    user.publish("q", 1)
    with open("/dev/full", "wb") as full:
        assert "No space left" in user.fails(1, "list", "q", stdout=full)


def test_closed_descriptors_do_not_become_the_database(anyone):
    assert anyone.shell("tundish publish q 1 <&- >&- 2>&-").code == 0
    assert anyone.shell("tundish publish q 2 --jq '. + 1' <&- >&- 2>&-").code == 0
    assert anyone.shell("tundish show 9 <&- >&- 2>&-").code == 2
    assert anyone.shell("tundish publish q <&-").code == 1
    assert listed(anyone, "q", "payload") == [1, 3]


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


def test_what_tundish_makes_is_private(user):
    assert user.shell("umask 0; tundish publish q 1 --jq .").code == 0
    made = [user.home / ".local", user.home / ".cache"]
    for path in made + [path for folder in made for path in folder.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_without_a_passwd_entry_db_is_all_that_is_needed(user):
    homeless = {"PRETEND_HOME": ""}
    assert "--db" in user.fails(2, "list", env=homeless)
    assert user("--db", "a.db", "publish", "q", "[7, 8]", "--jq", ".[]", env=homeless) == "1\n2\n"


def test_a_working_directory_that_is_gone_does_no_harm(user):
    done = user.shell("mkdir gone; cd gone; rmdir ../gone; tundish publish q 1 --jq .")
    assert (done.code, done.out) == (0, "1\n")
