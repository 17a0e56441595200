"""Each branch's failed checks, reviews and conflicts, from GitHub.

`fetching` asks through `gh`, `facts` says what is true in the answer, `news` compares that with
what was known, `items` puts it into words, and `polling` joins them to the inbox.
"""
