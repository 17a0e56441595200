"""Events in the shapes that various services send, each with what its reader must be told.

They were written for these tests, after the services' usual layouts. None is a real capture.
"""


def links(base, count=12):
    return {f"link{n}_url": f"https://{base}/api/v4/things/{n}/related" for n in range(count)}


UUID = "2174add1-f7c8-44e3-bbf3-2d60b5ea8bc9"
TIMES = {"created_at": "2024-05-17T18:08:09Z", "updated_at": "2024-05-17T18:09:09Z"}
PROJECT = {
    "id": 5,
    "name": "Widgets",
    "description": "The project in which all of our widgets are designed, built and shipped.",
    "web_url": "https://gitlab.example/acme/widgets",
    "git_ssh_url": "git@gitlab.example:acme/widgets.git",
    "namespace": "Acme",
    "visibility_level": 10,
    "path_with_namespace": "acme/widgets",
    "default_branch": "main",
    **links("gitlab.example"),
}
USER = {"id": 1, "name": "Dev One", "username": "dev1", "avatar_url": "https://a.example/1.png"}
JIRA_USER = {
    "self": "https://jira.example/rest/api/2/user?accountId=99",
    "accountId": "5b10ac8d82e05b22cc7d4ef5",
    "avatarUrls": {f"{n}x{n}": f"https://a.example/{n}.png" for n in (16, 24, 32, 48)},
    "active": True,
    "timeZone": "Europe/Oslo",
}


def reference(kind, summary):
    return {
        "id": "PF9KMXH",
        "type": f"{kind}_reference",
        "summary": summary,
        "self": f"https://api.pager.example/{kind}s/PF9KMXH",
        "html_url": f"https://pager.example/{kind}s/PF9KMXH",
    }


def build(number, name, status):
    return {"id": number, "stage": "test", "name": name, "status": status, "user": USER, **TIMES}


def alert(instance):
    return {
        "status": "firing",
        "labels": {"alertname": "DiskFull", "instance": instance, "severity": "critical"},
        "annotations": {"summary": f"Disk 97% full on {instance}", "description": "Free some."},
        "startsAt": "2024-05-17T18:08:09.000Z",
        "endsAt": "0001-01-01T00:00:00Z",
        "generatorURL": "http://prometheus.example/graph?g0.expr=" + "node_filesystem%20" * 12,
        "fingerprint": "c6eadffa33fcdf37",
    }


EVENTS = {
    "gitlab note": (
        {
            "object_kind": "note",
            "event_type": "note",
            "user": USER,
            "project": PROJECT,
            "object_attributes": {
                "id": 1244,
                "noteable_type": "MergeRequest",
                **TIMES,
                "note": "This needs a test before it goes in.",
                "url": "https://gitlab.example/acme/widgets/merge_requests/7#note_1244",
            },
            "merge_request": {
                "iid": 7,
                "source_branch": "fix-rounding",
                "target_branch": "main",
                "title": "Round half to even",
                "state": "opened",
                "description": "A long account of rounding. " * 60,
                "source": PROJECT,
                "target": PROJECT,
            },
        },
        ["note", "This needs a test", "Round half to even", "dev1", "acme/widgets", "opened"],
    ),
    "gitlab pipeline": (
        {
            "object_kind": "pipeline",
            "object_attributes": {"id": 31, "ref": "fix-rounding", "status": "failed", **TIMES},
            "user": USER,
            "project": PROJECT,
            "commit": {"id": "bcbb5ec396a2c0f828686f14fac9b80b780504f2", "message": "Round it\n"},
            "builds": [
                *(build(n, f"shard-{n}", "success") for n in range(40)),
                {**build(40, "lint-python", "failed"), "failure_reason": "script_failure"},
            ],
        },
        ["pipeline", "failed", "fix-rounding", "lint-python", "Round it", "dev1"],
    ),
    "slack": (
        {
            "token": "XXYYZZ1234567890abcdefgh",
            "team_id": "T123ABC456",
            "api_app_id": "A123ABC456",
            "event": {
                "type": "app_mention",
                "user": "U123ABC456",
                "client_msg_id": UUID,
                "text": "<@U0LAN0Z89> is the deploy stuck?",
                "ts": "1515449522.000016",
                "blocks": [{"type": "rich_text", "elements": [{"type": "text", "text": "is"}] * 9}],
                "channel": "C123ABC456",
                "thread_ts": "1515449500.000001",
            },
            "type": "event_callback",
            "authorizations": [{"team_id": "T123ABC456", "is_bot": True, **links("s.example")}],
        },
        ["app_mention", "is the deploy stuck?", "U123ABC456", "C123ABC456"],
    ),
    "sentry": (
        {
            "action": "triggered",
            "installation": {"uuid": UUID},
            "data": {
                "event": {
                    "_ref": 1,
                    "breadcrumbs": {"values": [{"message": f"GET /{n}"} for n in range(50)]},
                    "contexts": {"browser": {"name": "Chrome", "type": "browser"}},
                    "culprit": "cart.total(cart.js)",
                    "environment": "production",
                    "exception": {
                        "values": [
                            {
                                "type": "TypeError",
                                "value": "price is undefined",
                                "stacktrace": {
                                    "frames": [{"filename": f"f{n}.js"} for n in range(40)]
                                },
                            }
                        ]
                    },
                    "level": "error",
                    "message": "",
                    "sdk": {"name": "sentry.javascript.browser", "version": "5.5.0"},
                    "title": "TypeError: price is undefined",
                    "url": "https://sentry.example/api/0/projects/acme/shop/events/e4874d66/",
                    "web_url": "https://sentry.example/acme/issues/1117540176/",
                },
                "triggered_rule": "Any new error",
            },
            "actor": {"type": "application", "id": "sentry", "name": "Sentry"},
        },
        ["triggered", "TypeError: price is undefined", "cart.total", "error", "production"],
    ),
    "alertmanager": (
        {
            "receiver": "agents",
            "status": "firing",
            "alerts": [alert(f"db-{n}:9100") for n in range(1, 9)],
            "groupLabels": {"alertname": "DiskFull"},
            "commonLabels": {"alertname": "DiskFull", "severity": "critical"},
            "externalURL": "http://alertmanager.example:9093",
            "version": "4",
            "groupKey": '{}:{alertname="DiskFull"}',
        },
        ["firing", "DiskFull", "critical", "Disk 97% full on db-1", "db-2:9100"],
    ),
    "jira": (
        {
            "timestamp": 1525698237764,
            "webhookEvent": "jira:issue_updated",
            "user": {**JIRA_USER, "displayName": "Dev One"},
            "issue": {
                "id": "99291",
                "self": "https://jira.example/rest/api/2/issue/99291",
                "key": "SHOP-42",
                "fields": {
                    **{f"customfield_{n}": None for n in range(10000, 10200)},
                    "issuetype": {"description": "A problem in the product.", "name": "Bug"},
                    "project": {"key": "SHOP", "name": "Shop", **links("jira.example")},
                    "priority": {"iconUrl": "https://jira.example/high.svg", "name": "High"},
                    "assignee": {**JIRA_USER, "displayName": "Dev Two"},
                    "status": {
                        "description": "This issue is being worked on at the moment.",
                        "name": "In Progress",
                        "statusCategory": {"key": "indeterminate", "colorName": "yellow"},
                    },
                    "description": "Steps to see it happen. " * 50,
                    "summary": "Checkout fails for gift cards",
                },
            },
            "changelog": {
                "items": [{"field": "status", "fromString": "Open", "toString": "Doing"}]
            },
            "comment": {"author": {**JIRA_USER, "displayName": "Dev One"}, "body": "On it now."},
        },
        ["issue_updated", "SHOP-42", "Checkout fails", "In Progress", "On it now.", "Dev One"],
    ),
    "pagerduty": (
        {
            "event": {
                "id": UUID,
                "event_type": "incident.acknowledged",
                "resource_type": "incident",
                "occurred_at": "2020-10-02T18:45:22.169Z",
                "agent": reference("user", "Dev One"),
                "client": None,
                "data": {
                    "id": "PGR0VU2",
                    "type": "incident",
                    "html_url": "https://pager.example/incidents/PGR0VU2",
                    "number": 2,
                    "status": "acknowledged",
                    "title": "Replica lag above 5 minutes",
                    "service": reference("service", "Orders API"),
                    "assignees": [reference("user", "Dev Two")],
                    "escalation_policy": reference("escalation_policy", "Default"),
                    "teams": [reference("team", "Engineering")],
                    "priority": reference("priority", "P1"),
                    "urgency": "high",
                },
            }
        },
        ["incident.acknowledged", "Replica lag", "Orders API", "Dev One", "P1", "high"],
    ),
    "linear": (
        {
            "action": "update",
            "actor": {"id": UUID, "name": "Dev One", "type": "user"},
            "data": {
                **{f"{name}Id": UUID for name in ("team", "state", "cycle", "project", "creator")},
                "subscriberIds": [UUID] * 12,
                "sortOrder": -1043.5,
                "title": "Search ignores accents",
                "priority": 2,
                "priorityLabel": "High",
                "identifier": "ENG-512",
                "state": {"id": UUID, "color": "#f2c94c", "name": "In Review", "type": "started"},
                "team": {"id": UUID, "key": "ENG", "name": "Engineering"},
                "description": "Typing cafe does not find café.",
            },
            "updatedFrom": {"stateId": UUID},
            "url": "https://linear.example/acme/issue/ENG-512",
            "type": "Issue",
            "organizationId": UUID,
        },
        ["update", "ENG-512", "Search ignores accents", "In Review", "Dev One", "find café"],
    ),
    "a relayed alarm": (
        {
            "Type": "Notification",
            "MessageId": UUID,
            "Message": '{"AlarmName":"queue-depth","Padding":"' + "0f" * 400 + '",'
            '"NewStateValue":"ALARM","NewStateReason":"Threshold crossed: 1 datapoint over 500"}',
            "Signature": "EXAMPLEw6JRN" * 30,
            **links("relay.example"),
        },
        ["queue-depth", "ALARM", "Threshold crossed"],
    ),
    "a build of one's own": (
        {
            "log": "compiling\n" * 900 + "\x1b[31merror\x1b[0m: no such type",
            "ok": False,
            "job": "x",
        },
        ["ok=false", "error: no such type"],
    ),
}
