"""A GitHub on a Unix socket that executes the published GraphQL schema, for the real gh to ask.

A test changes the `Branch` and `PullRequest` objects between polls. A field that they lack is an
error, so no query can lean on a made-up default.
"""

import contextlib
import functools
import itertools
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import graphql

from support.repositories import TOOLS

SCHEMA = TOOLS / "node_modules/@octokit/graphql-schema/schema.json"
_ERROR_TYPES = {"Could": "NOT_FOUND", "Resource": "FORBIDDEN"}
_nodes, _serials = {}, itertools.count(1)


def at(minute):
    return f"2019-01-01T{minute // 60:02}:{minute % 60:02}:00Z"


class Node(SimpleNamespace):
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, typename, **fields):
        serial = next(_serials)
        super().__init__(typename=typename, id=f"N{serial}", databaseId=serial, **fields)
        self.url = f"https://github.com/n/{serial}"
        _nodes[self.id] = self


class Suite(Node):
    """A workflow's run, or with no `workflow` another app's suite."""

    def __init__(self, workflow, event, minute, outcome):
        super().__init__("CheckSuite", createdAt=at(minute), outcome=outcome, jobs=[])
        self.app = {"slug": "github-actions" if workflow else "other"}
        self.workflowRun = workflow and {
            "event": event, "url": self.url, "workflow": {"name": workflow},
        }  # fmt: skip

    def conclusion(self):
        ends = {job.name: job.conclusion for job in self.jobs}.values()
        if self.outcome or not ends or None in ends:
            return self.outcome
        return next(
            (end for end in ends if end not in ("SKIPPED", "NEUTRAL", "SUCCESS")), "SUCCESS"
        )


class Commit(Node):
    def __init__(self, repository, oid, minute):
        super().__init__("Commit", oid=oid.ljust(40, "0"), committedDate=at(minute))
        self.repository, self.rollup = repository, Node("StatusCheckRollup", contexts=[])
        self.checkSuites, self._latest = [], {}

    def run(self, workflow="CI", outcome=None, event="push", minute=10):
        """A new run, with no jobs yet. Its jobs decide how it ends, unless it has an `outcome`."""
        suite = self._latest[workflow, event] = Suite(workflow, event, minute, outcome)
        self.checkSuites.append(suite)
        return suite

    def check(
        self, name, conclusion, minute=11, log=None, workflow="CI", event="push", title=None,
        lasts=0, notes=(),
    ):  # fmt: skip
        """`log` is text, or a function that yields bytes. No `workflow` makes it another app's."""
        suite = self._latest.get((workflow, event)) or self.run(workflow, event=event)
        check = self._add(
            "CheckRun", name=name, conclusion=conclusion, startedAt=at(minute), title=title,
            completedAt=conclusion and at(minute + lasts), detailsUrl=None,
            repository=self.repository, checkSuite=suite, log=log,
            annotations=[{"message": note} for note in notes],
        )  # fmt: skip
        suite.jobs.append(check)
        return check

    def status(self, context, state, minute=11, description=None):
        return self._add(
            "StatusContext", context=context, state=state, createdAt=at(minute),
            description=description, targetUrl="https://ci.example.org/1",
        )  # fmt: skip

    def _add(self, typename, **fields):
        self.rollup.contexts.append(node := Node(typename, **fields))
        return node

    def statusCheckRollup(self):  # noqa: N802
        return self.rollup if self.rollup.contexts else None


def _said(typename, body, by="ann", role="MEMBER", minute=20, state="SUBMITTED"):
    kind = "Bot" if by and by.endswith("[bot]") else "User"
    author = by and Node(kind, login=by.removesuffix("[bot]"))
    times = dict.fromkeys(("createdAt", "submittedAt"), None if state == "PENDING" else at(minute))
    who = {"author": author, "authorAssociation": role}
    return Node(typename, body=body, state=state, isMinimized=False, **who, **times)


class Thread(Node):
    def reply(self, body, **how):
        self.comments.append(comment := _said("PullRequestReviewComment", body, **how))
        return comment


class PullRequest(Node):
    def __init__(self, branch, number, base):
        super().__init__("PullRequest", number=number, state="OPEN", mergeable="MERGEABLE")
        self.baseRefName, self.baseRepository = "main", base
        self.isCrossRepository = base is not branch.repository
        self.reviewThreads, self.reviews, self.comments = [], [], []
        self.headRefOid, self.closedAt = branch.target.oid, at(30)  # for once it has ended
        self.head = Commit(base, branch.target.oid, 10) if self.isCrossRepository else None
        self.commits = lambda: [{"commit": self.head or branch.target}]
        self.baseRef = lambda: base.ref(f"refs/heads/{self.baseRefName}")
        self.events = []
        base.pull_requests[number] = self

    def timelineItems(self, itemTypes):  # noqa: N802, N803
        kinds = [kind.replace("_", "") for kind in itemTypes]
        return [event for event in self.events if event.typename.upper() in kinds]

    def enqueue(self):
        self.events.append(Node("AddedToMergeQueueEvent"))

    def eject(self, reason):
        """Returns the commit that the merge queue tried."""
        tried = Commit(self.baseRepository, "9f9f9f9", 25)
        fields = {"reason": reason, "createdAt": at(26), "beforeCommit": tried}
        self.events.append(Node("RemovedFromMergeQueueEvent", **fields))
        return tried

    def comment(self, body, **how):
        self.comments.append(comment := _said("IssueComment", body, **how))
        return comment

    def review(self, state, body="", **how):
        self.reviews.append(review := _said("PullRequestReview", body, state=state, **how))
        return review

    def thread(self, body, path="a.py", line=3, **how):
        place = {"path": path, "line": line, "originalLine": line}
        thread = Thread("PullRequestReviewThread", isResolved=False, comments=[], **place)
        thread.reply(body, **how)
        self.reviewThreads.append(thread)
        return thread


class Branch(Node):
    def __init__(self, repository, name):
        super().__init__("Ref", name=name, repository=repository, pull_requests=[])
        self.push("a1b2c3d", 10)

    def push(self, oid, minute):
        self.target = Commit(self.repository, oid, minute)
        self.check, self.status, self.run = self.target.check, self.target.status, self.target.run

    def open_pull_request(self, number=7, into=None):
        self.pull_requests.append(PullRequest(self, number, into or self.repository))
        return self.pull_requests[-1]

    def associatedPullRequests(self, states, **_defaults):  # noqa: N802
        return [pr for pr in self.pull_requests if pr.state in states]


class Repository(Node):
    def __init__(self, name, parent):
        super().__init__("Repository", nameWithOwner=name, parent=parent, isFork=bool(parent))
        self.refs, self.pull_requests = {}, {}
        self.defaultBranchRef = lambda: self.ref("refs/heads/main")

    def pullRequest(self, number):  # noqa: N802
        if number not in self.pull_requests:
            raise LookupError(f"Could not resolve to a PullRequest with the number of {number}.")
        return self.pull_requests[number]

    def branch(self, name):
        return self.refs.setdefault(f"refs/heads/{name}", Branch(self, name))

    def ref(self, qualifiedName):  # noqa: N803
        return self.refs.get(qualifiedName)


class MockGitHub:
    """`meddle(request)` runs once a reply is ready. It may return another status and body.

    `forbidden` has the types, and the `Type.field`s, that the token may not read.
    """

    def __init__(self):
        self.repositories, self.requests, self.meddle = {}, [], None
        self.forbidden, self.headers = set(), {}

    @contextlib.contextmanager
    def serving(self, socket_path):
        with socketserver.ThreadingUnixStreamServer(socket_path, _Handler) as server:
            server.daemon_threads, server.github = True, self
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()

    def create(self, name, parent=None):
        return self.repositories.setdefault(name.lower(), Repository(name, parent))

    def repository(self, owner, name, **_defaults):
        if f"{owner}/{name}".lower() not in self.repositories:
            raise LookupError(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return self.repositories[f"{owner}/{name}".lower()]

    def node(self, id):
        return _nodes[id]

    def answer(self, host, path, body):
        """A status, and a body or an iterator of its pieces."""
        request = SimpleNamespace(host=host, path=path, body=body, points=0)
        self.requests.append(request)
        if request.path.endswith("/graphql"):
            reply = 200, self._execute(request)
        else:
            repo, _, job = request.path.partition("/repos/")[2].partition("/actions/jobs/")
            check = _nodes[f"N{job.removesuffix('/logs')}"]
            if check.log is None or check.repository.nameWithOwner != repo:
                reply = 404, {"message": "Not Found"}
            elif callable(check.log):
                reply = 200, check.log()
            else:
                lines = (f"2030-01-01T00:11:00.1234567Z {x}\n" for x in check.log.split("\n"))
                reply = 200, iter([("\ufeff" + "".join(lines)).encode()])
        return (self.meddle and self.meddle(request)) or reply

    def _execute(self, request):
        asked = json.loads(request.body)
        document, errors = _checked(asked["query"])
        if errors:
            return {"errors": [error.formatted for error in errors]}
        fragments = {part.name.value: part for part in document.definitions[1:]}
        lists, nodes = _cost(document.definitions[0], fragments)
        request.points = max(1, round(lists / 100))
        if nodes > 500_000:
            return {"errors": [{"message": f"This query requests up to {nodes} nodes."}]}
        request.data = graphql.execute_sync(
            _schema(), document, self, variable_values=asked["variables"],
            field_resolver=_resolve, type_resolver=lambda node, *_: node.typename,
        ).formatted  # fmt: skip
        for error in request.data.get("errors", []):
            error["type"] = _ERROR_TYPES.get(error["message"].split()[0], "INTERNAL")
        return request.data


def pieces(reply):
    return [json.dumps(reply).encode()] if isinstance(reply, dict) else reply


@functools.cache
def _checked(query):
    document = graphql.parse(query, no_location=True)
    return document, graphql.validate(_schema(), document)


@functools.cache
def _schema():
    return graphql.build_client_schema(json.loads(SCHEMA.read_bytes()), assume_valid=True)


def _resolve(owner, info, /, first=None, last=None, after=None, **arguments):
    kind = info.parent_type.name
    if info.root_value.forbidden & {kind, f"{kind}.{info.field_name}"}:
        raise PermissionError("Resource not accessible by personal access token")
    value = owner[info.field_name] if isinstance(owner, dict) else getattr(owner, info.field_name)
    value = value(**arguments) if callable(value) else value
    if not graphql.get_named_type(info.return_type).name.endswith("Connection"):
        return value
    assert 1 <= (first or last) <= 100, "a connection needs first or last, from 1 to 100"
    start = int(after or 0) if first else max(len(value) - last, 0)
    end = start + (first or last)
    more = {"hasNextPage": end < len(value), "endCursor": str(end)}
    return {"nodes": value[start:end], "pageInfo": more}


def _cost(part, fragments, times=1):
    """The lists and nodes that GitHub charges for: as many as there could be, not as there are."""
    lists = nodes = 0
    for inner in part.selection_set.selections if part.selection_set else ():
        if isinstance(inner, graphql.FragmentSpreadNode):
            inner = fragments[inner.name.value]
        arguments = getattr(inner, "arguments", None) or ()
        size = sum(int(a.value.value) for a in arguments if a.name.value in ("first", "last"))
        more_lists, more_nodes = _cost(inner, fragments, times * (size or 1))
        lists += more_lists + (times if size else 0)
        nodes += more_nodes + times * size
    return lists, nodes


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.github.answer(self.headers["Host"], self.path, body)
        is_json = isinstance(reply, dict) or self.path.endswith("/graphql")
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json" if is_json else "text/plain")
            for header in self.server.github.headers.items():
                self.send_header(*header)
            self.end_headers()
            for piece in pieces(reply):
                self.wfile.write(piece)
        except ConnectionError:
            pass  # The poller has read enough, or was killed.

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass
