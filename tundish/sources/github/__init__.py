"""Each branch's failed checks, reviews and conflicts, from GitHub.

`remotes` says where a branch is, and `fetching` asks through `gh`. `facts` says what is true in
the answer, with `checks` and `remarks`, and is pure. `items` puts news into words, with `logs`,
and `poll` joins them to the inbox, for the agents that `branches` finds.
"""
