"""A repository with agents' folders around it, and what the git source makes of them."""

import hashlib

from support.repositories import git, new_checkout
from tundish.inbox.subscribers import Subscriber
from tundish.sources.git.verdicts import Folder, judge


def lines(name="line", count=40, **changed):
    """A file's text. `l3="A"` changes its third line."""
    return "".join(f"{changed.get(f'l{n}', f'{name} {n}')}\n" for n in range(1, count + 1))


def write(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def edit(file, line, text):
    content = file.read_bytes().splitlines(keepends=True)
    old = content[line - 1]
    content[line - 1] = text.encode() + old[len(old.rstrip(b"\r\n")) :]
    file.write_bytes(b"".join(content))


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", f"Work in {folder.name}")


def fingerprint(*folders):
    """Every file and folder below these, with its dates and its content."""
    return {
        path: (
            (status := path.lstat()).st_mtime_ns,
            status.st_ctime_ns,
            path.is_file() and hashlib.sha256(path.read_bytes()).digest(),
        )
        for folder in folders
        for path in [folder, *folder.rglob("*")]
    }


class Project:
    """`main` has `price.py`, `tax.py` and `lib/util.py`. Each agent is named for its folder."""

    def __init__(self, root, *flags):
        self.root, self.scratch = root / "project", root / "scratch"
        self.scratch.mkdir()
        self.main = new_checkout(self.root / "main", flags=flags)
        for name in ("price.py", "tax.py", "lib/util.py"):
            write(self.main, name, lines(name))
        commit(self.main)
        self.agents, self.memory = [], {}

    def worktrees(self, *names, start="main"):
        for name in names:
            git(self.main, "worktree", "add", "-b", name, self.root / name, start)
        return self.enrol(*names)

    def clone(self, name, *flags):
        git(self.main, "config", "uploadpack.allowFilter", "true")
        git(self.root, "clone", *flags, f"file://{self.main}", name)
        git(self.root / name, "switch", "--create", name)
        return self.enrol(name)[0]

    def enrol(self, *names):
        self.agents += [
            Folder(str(self.root / name), Subscriber(name), "widgets") for name in names
        ]
        return [self.root / name for name in names]

    def judge(self):
        """The verdicts of a poll, which must leave no trace."""
        before = fingerprint(self.root)
        verdicts = judge(self.agents, self.memory, str(self.scratch))
        assert fingerprint(self.root) == before
        assert not list(self.scratch.iterdir())
        self.memory = verdicts.memory
        return verdicts

    def conflicts(self):
        """The files, by "a b" for an overlap, and by "a" for a conflict with the base."""
        verdicts = self.judge()
        assert not verdicts.problems and not verdicts.undecided
        return summary(verdicts)


def summary(verdicts):
    told = {(c.folder.who.name, c.other and c.other.who.name): c.files for c in verdicts.conflicts}
    assert all(told[b, a] == files for (a, b), files in told.items() if b)
    return {" ".join(sorted(filter(None, pair))): files for pair, files in told.items()}
