"""The recipes of the page on publishing and the skill's commands, run as they are printed."""

import configparser
import hmac
import http.client
import json
import plistlib
import re
import shutil
import socket
from pathlib import Path

import pytest
from support.pages import read, section
from support.printed import LEASED, listed
from support.repositories import new_checkout
from support.team import Team
from support.user import finish, wait_until

PAGE = read("how-to-publish.md")
needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="the recipe uses the jq program")


def recipe(heading):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", section(PAGE, heading), re.MULTILINE | re.DOTALL)
    return [text for language, text in blocks if language != "console"]


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if text.startswith("#!") else f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def run(user, script, **options):
    return user("-ec", script, program="sh", **options)


def pulled(user, **options):
    return user("pull", "--due", "--as", "@here", **options).splitlines()[1:]


def test_only_alerts_that_still_fire_are_delivered_and_only_once(user):
    subscribe, publish = recipe("Alerts that fire and resolve")

    def notify(time, **statuses):
        place = {"repo": "acme/widgets", "branch": "main", "instance": "web1"}
        alerts = [
            {"status": status, "labels": {**place, "alertname": name}, "endsAt": time}
            for name, status in statuses.items()
        ]
        run(user, publish, stdin=json.dumps({"alerts": alerts}))

    new_checkout(user.work)
    elsewhere = new_checkout(user.root / "gadgets", "git@github.com:acme/gadgets.git")
    run(user, subscribe)
    notify(1, Disk="firing", Load="firing")
    notify(2, Disk="firing", Load="resolved")
    assert pulled(user, cwd=elsewhere) == []
    (line,) = pulled(user)
    assert line.startswith("[alerts#1] Disk:web1 ") and "firing" in line
    notify(3, Disk="firing", Load="firing")
    assert [line.split()[1] for line in pulled(user)] == ["Load:web1"]


@pytest.mark.parametrize("manager", ["systemd", "launchd"])
def test_the_poller_publishes_changes_and_doctor_notices_its_silence(user, manager):
    script, service, timer, plist = recipe("Run a poller under systemd or launchd")
    run(user, re.search("`(tundish subscribe deploys .*?)`", PAGE)[1])
    home = Path(user.env["HOME"])
    write_program(home / ".local/bin/poll-deploys", script)
    if manager == "systemd":
        units = configparser.ConfigParser(interpolation=None)
        units.read_string(service + timer)
        program, *arguments = units["Service"]["ExecStart"].replace("%h", str(home)).split()
    else:
        program, *arguments = plistlib.loads(plist.encode())["ProgramArguments"]

    def poll(time, state):
        user.set_time(time)
        deploy = {"repo": "a/b", "branch": "main", "environment": "prod", "state": state, "t": time}
        answer = f"echo '{json.dumps([deploy])}'" if state else "exit 22"
        write_program(home / ".local/bin/curl", answer)
        user(*arguments, program=program)
        return user.run("doctor").code

    states = ["running", "running", "done", None, None, "done"]
    assert [poll(1000 + 500 * n, state) for n, state in enumerate(states)] == [0, 0, 0, 0, 1, 0]
    assert [payload["state"] for payload in listed(user, "deploys", "payload")] == states[1:3]
    new_checkout(user.work, "git@github.com:a/b.git")
    assert [line.split()[1] for line in pulled(user) if line.startswith("[")] == ["prod"] * 2


def test_the_receiver_publishes_only_what_is_signed(user):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {"WEBHOOK_SECRET": "right", "PORT": str(port), "PYTHONPATH": str(user.program)}
    receiver = user.start("-c", *recipe("Receive webhooks"), program="python3", env=env)

    def post(body, secret):
        assert receiver.poll() is None, finish(receiver)
        signature = "sha256=" + hmac.new(secret, body, "sha256").hexdigest()
        connection = http.client.HTTPConnection("127.0.0.1", port)
        try:
            connection.request(
                "POST", "/", body, {"X-Hub-Signature-256": signature} if secret else {}
            )
            return connection.getresponse().status
        except ConnectionRefusedError:
            return None
        finally:
            connection.close()

    assert wait_until(lambda: post(b'{"n": 1}', b"right")) == 204
    assert post(b'{"n": 1}', b"right") == 204
    assert [post(b"2", b"wrong"), post(b"3", b""), post(b"oops", b"right")] == [401, 401, 400]
    assert listed(user, "webhooks", "payload") == [{"n": 1}]


def test_the_followed_log_publishes_errors_as_they_are_written(user):
    log = user.work / "app.log"
    log.write_text("ERROR from before\n")
    user.start("-c", *recipe("Follow a log"), program="sh")

    def write_and_look():
        with log.open("a") as file:
            file.write("INFO all is well\nERROR out of disk\n")
        return listed(user, "logs", "payload")

    assert set(wait_until(write_and_look)) == {"ERROR out of disk"}


@pytest.fixture
def start_worker(user):
    """Six tasks. The third is bad, and so is the worker w3."""
    set_up, loop = recipe("Run a pool of workers")
    write_program(
        user.work / "do-job", "read n; [ $n != 3 -a $me != w3 ] || exit 7; echo $n >>done"
    )
    run(user, set_up)
    user.publish("jobs", *range(1, 7))
    return lambda me: user.start("-c", loop, program="sh", env={"me": me, "idle": "1", "rest": "0"})


def leases(user):
    return {row["id"]: (row["state"], row["reason"]) for row in user.json_lines("leases", "--json")}


@needs_jq
def test_the_pool_does_each_task_once_and_parks_the_bad_one(user, start_worker):
    workers = [start_worker("w1"), start_worker("w2")]
    assert [finish(worker).err for worker in workers] == ["", ""]
    assert sorted((user.work / "done").read_text().split()) == list("12456")
    assert {task: state for task, (state, _) in leases(user).items()} == {3: "parked"}


@needs_jq
def test_a_broken_worker_stops_before_it_parks_a_second_task(user, start_worker):
    done = finish(start_worker("w3"))
    assert (done.code, done.err) == (1, "w3: two tasks failed in a row\n")
    reason = "do-job exited 7 on w3"
    assert leases(user) == {1: ("parked", reason), 2: ("waiting", reason)}


def test_every_command_of_the_skill_runs_in_its_order(user):
    new_checkout(user.work)
    team = Team(user)
    write_program(user.bin / "make", "true")
    user.subscribe(*LEASED, name="tasks", to="builder")
    (task,) = user.publish("q", {"text": "Rename it."})
    question = user("send", "builder", "Done?", "--as", "ann").split()[0]
    outputs = ""
    for line in re.findall(r"^    (tundish [a-z].*)", read("SKILL.md"), re.MULTILINE):
        item_id = question if "reply" in line else task
        names = {"id": item_id, "subscriber": "builder", "s": "tasks", "agent": "feat/a"}
        line = re.sub(r" \[(--[^]]*)\]", r" \1", line)
        outputs += run(user, re.sub(r"<(\w+)>", r"{\1}", line).format(**names))
    assert '\n["text"]\nRename it.\n' in outputs and outputs.endswith("\nreleased 1\nacked 1\n")
    assert team.reads("feat/a").endswith("from builder: May I rename total?\n")
    assert user("pull", "--due", "--as", "ann").endswith('(re "Done?"): Yes.\n')
    wait_until(lambda: "make test passed" in user("list", "@mail"))
