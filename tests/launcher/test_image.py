"""The image runs the source as it is written, and outlasts changes to Python's private modules."""

import textwrap

import pytest
from support.checkout import copy_into, copy_project, filtered_round_trip, run_build, wheel_beside

from tundish.system.program import BOOT

ORDINARY_CODE = {
    "cli/router.py": """
        import dataclasses, importlib, sys, threading
        from importlib import resources

        @dataclasses.dataclass
        class Point:
            x: int
            y: int = 2

        def threads():
            seen = []
            def look():
                seen.append(importlib.import_module("tundish.slow").IS_LOADED)
            others = [threading.Thread(target=look) for _ in range(4)]
            for thread in others:
                thread.start()
            for thread in others:
                thread.join()
            return seen

        def main():
            answers = {
                "dataclass": lambda: Point(1),
                "threads": threads,
                "resource": resources.files("tundish.hosts").joinpath("probe.js").read_bytes,
            }
            print(answers[sys.argv[1]](), flush=True)
            return 0
    """,
    "slow.py": "import time; time.sleep(0.1); IS_LOADED = True",
    "hosts/probe.js": "export {}",
}


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory, built):
    """A built file whose entry point does what any Python program may."""
    project = copy_project(tmp_path_factory.mktemp("ordinary"))
    copy_into(project / "vendor", wheel_beside(built))
    for name, source in ORDINARY_CODE.items():
        (project / "tundish" / name).write_text(textwrap.dedent(source))
    assert run_build(project).returncode == 0
    return project / "dist/tundish.pyz"


@pytest.mark.parametrize(
    ("topic", "answer"),
    [("dataclass", "Point(x=1, y=2)"), ("threads", str([True] * 4)), ("resource", "b'export {}'")],
)
def test_ordinary_python_works_in_the_built_file(make_user, ordinary, topic, answer):
    assert make_user(ordinary)(topic) == f"{answer}\n"


# Each makes a private name fail for tundish, and for tundish alone, as a new Python might.
CHANGED = """import sys
def changed(name, member):
    module = __import__(name)
    real = getattr(module, member)
    def only_for_others(*arguments, **keywords):
        if sys._getframe(1).f_globals.get("__name__", "").startswith("tundish."):
            open("noticed", "w").close()
            raise RuntimeError("it has changed")
        return real(*arguments, **keywords)
    setattr(module, member, only_for_others)
"""


@pytest.mark.parametrize(
    "member",
    [
        "_json.make_scanner",
        "_json.make_encoder",
        "_functools._lru_cache_wrapper",
        "_thread._count",
        "_imp.create_dynamic",
        "_imp.extension_suffixes",
    ],
)
def test_a_private_name_that_fails_gives_way_to_the_public_one(user, built, member):
    script = f"{CHANGED}changed(*{member.split('.')})\n{BOOT}"
    filtered_round_trip(user, "python3", "-ISc", script, built)
    assert (user.work / "noticed").exists()


def test_an_image_that_cannot_be_checked_gives_way_to_the_source(user, built):
    script = f"import _imp; _imp.source_hash = None\n{BOOT}"
    filtered_round_trip(user, "python3", "-ISc", script, built)
    assert list(user.cache.glob("image-*"))


def test_a_handler_under_gaff_spends_no_time_on_caching_the_image(user):
    user("--version", env={"GAFF_TIMEOUT_MS": "300"})
    assert not user.cache.exists()
