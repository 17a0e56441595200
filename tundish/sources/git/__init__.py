"""Conflicts between the work in this machine's folders, and with the base, from the user's git.

`repository` reads a folder's refs and settings, `work` makes a commit of the folder as it stands,
`untracked` bounds what that reads, `scratch` holds and merges such commits, `verdicts` says which
conflicts count, `facts` puts them into words, and `poll` joins them to the inbox.
"""
