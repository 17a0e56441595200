"""`tundish git` on eight large worktrees, against `git status` in each."""

import time

from support.clones import commit, edit, lines, write
from support.hooks import event
from support.repositories import git, new_checkout, new_worktree

from benchmark.timing import Job, interleave, milliseconds, print_table

_WORKTREES = 8
_FILES = 50_000


def measure(bench):
    user = bench.user()
    main = new_checkout(user.work / "main")
    for number in range(_FILES - 1):
        write(main, f"src/{number // 2500}/{number // 50}/{number}.py", f"{number}\n")
    write(main, "price.py", lines())
    commit(main)
    git(main, "gc")
    folders = [new_worktree(main, f"agent{number}") for number in range(_WORKTREES)]
    time.sleep(1)  # Or git would distrust, and so read, the files of the index's own second.
    for number, folder in enumerate(folders):
        write(folder, f"own{number}.py", "new\n")
        commit(folder)
        user("hook", "claude", "--as=@here", stdin=event("SessionStart", cwd=str(folder)))

    def change(some):
        """All are in one file, so that every pair is merged."""
        for folder in some:
            edit(folder / "price.py", 3 + 4 * folders.index(folder), str(time.time_ns()))

    def poll(before):
        return Job(user, [user.program, "git"], before=before)

    change(folders)
    loop = 'for folder; do git -C "$folder" status; done'
    status = Job(user, ["sh", "-ec", loop, "sh", *folders], expect=b"price.py")
    jobs = {
        "`git status` in each": status,
        "A poll, when nothing has changed": poll(None),
        "When one has changed: 7 merges": poll(lambda: change(folders[:1])),
        "When all have changed: 28 merges": poll(lambda: change(folders)),
    }
    interleave(list(jobs.values()), max(bench.rounds // 10, 1))
    rows = [[name, milliseconds(job.cpu), f"{job.ratio(status):.2f}"] for name, job in jobs.items()]
    print_table(
        [f"{_WORKTREES} worktrees of {_FILES:,} files", "CPU", "Against `git status`"], rows
    )
