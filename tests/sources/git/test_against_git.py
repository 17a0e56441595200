"""Random work in several worktrees: each verdict against really committing and merging copies."""

import os
import random
import re
import shutil
from itertools import combinations

import pytest
from support.clones import commit, edit, lines, write
from support.repositories import git

SEEDS = range(int(os.environ.get("TUNDISH_GIT_RUNS", 2)))
NAMES = ("price.py", "tax.py", "new.py", "lib/util.py", "lib/new.py", "src/util.py", "src")


def act(rng, folder):
    files = [folder / name for name in NAMES if (folder / name).is_file()]
    free = [
        folder / n for n in NAMES if not (folder / n).exists() and (folder / n).parent not in files
    ]
    action = rng.choice(["edit"] * 6 + ["create", "delete", "rename", "stage", "commit", "commit"])
    if action == "edit" and files:
        edit(rng.choice(files), rng.choice([3, 4, 20, 38]), rng.choice("XYZ"))
    elif action == "create" and free:
        file = rng.choice(free)
        write(folder, file, lines(f"{file.relative_to(folder)} {rng.choice('XY')}"))
    elif action == "delete" and files:
        rng.choice(files).unlink()
    elif action == "rename" and files and free:
        (file := rng.choice(free)).parent.mkdir(exist_ok=True)
        rng.choice(files).rename(file)
    elif action == "stage":
        git(folder, "add", "--all")
    elif action == "commit":
        commit(folder)


class Copies:
    """A clone in which each folder's files are committed on its branch."""

    def __init__(self, project, folder):
        self.folder = folder
        git(project.root, "clone", project.main, folder)
        for agent in project.agents:
            git(folder, "switch", agent.who.name)
            git(folder, "rm", "-r", "--ignore-unmatch", ".")
            git(folder, "clean", "-d", "--force")
            shutil.copytree(agent.path, folder, ignore=lambda *_: [".git"], dirs_exist_ok=True)
            commit(folder)

    def names(self, *words):
        return set(git(self.folder, *words).stdout.decode().split())

    def merge(self, ours, theirs):
        """The unmerged files, or None if it merges."""
        git(self.folder, "switch", "--detach", ours)
        failed = git(self.folder, "merge", "--no-commit", theirs, check=False).returncode
        unmerged = self.names("diff", "--name-only", "--diff-filter=U")
        git(self.folder, "reset", "--hard")
        return {re.sub("~.*", "", name) for name in unmerged} if failed else None

    def changed(self, span):
        return self.names("diff", "--name-only", "--no-renames", span)


@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_are_gits_own(project, tmp_path, seed):
    rng = random.Random(seed)
    folders = project.worktrees(*"abc")
    for round_number in range(3):
        for _ in range(9):
            act(rng, rng.choice(folders))
        if round_number:
            act(rng, project.main)
            commit(project.main)
            commit(merger := rng.choice(folders))
            other = rng.choice(["main", "main", *"abc"])
            if git(merger, "merge", "--no-edit", other, check=False).returncode:
                commit(merger)

        verdicts, copies = project.conflicts(), Copies(project, tmp_path / f"copy{round_number}")
        for name in "abc":
            real = copies.merge(name, "main")
            assert (name in verdicts) == (real is not None)
            assert not real or set(verdicts[name]) == real
        for a, b in combinations("abc", 2):
            told, real = set(verdicts.get(f"{a} {b}", ())), copies.merge(a, b)
            ours, theirs = copies.changed(f"main...{a}"), copies.changed(f"main...{b}")
            assert not told or real, "a false alarm"
            # Any other file is there by its old name, or is in a folder's way.
            gone = {n for n in told if not all((project.root / f / n).is_file() for f in (a, b))}
            assert told - gone <= (real or set()) & ours & theirs
            # Only what the base has changed as well can be the base's doing.
            by_base = copies.changed(f"{a}...main") | copies.changed(f"{b}...main")
            assert told >= (real or set()) & ours & theirs - by_base
