"""`subscriptions`, `change`, `seek`, `why` and their kin, as the command line has them."""

from support.printed import LEASED, lease_line

AWKWARD = '-1 < .id # it\'s "$(touch pwned)" `x` \\\n\n| .'


def test_the_export_makes_every_subscription_again(user):
    user.subscribe(*LEASED, "--lease", 90, "--every", 7200, "--max-attempts", 3, name="pool")
    user.subscribe(name="pool", to="w2", queue=None)
    user("subscribe", "ci", "--queue", "ci", "--auto", "--start", "new", "--brief", "--priority=-1")
    user("subscribe", "--as=-a", "--queue=-q\n; x", f"--filter={AWKWARD}", "--", "-odd")
    script, before = user("subscriptions"), user("subscriptions", "--json")
    assert script.endswith(
        "tundish subscribe ci --queue ci --start new --priority=-1 --brief --auto\n"
        "tundish subscribe pool --as w1 --queue q --consume on-ack --share one --every 2h"
        " --lease 90s\ntundish subscribe pool --as w2\n"
    )
    user.database.unlink()
    assert user.shell(script, env={"TUNDISH_AS": "stranger"}).code == 0
    assert (user("subscriptions", "--json"), list(user.work.iterdir())) == (before, [])


def test_one_that_needs_a_subscriber_is_a_comment_on_every_line(user):
    user.subscribe("--filter", ".id\n> 1")
    user("unsubscribe", "--all", "--as", "w1")
    assert user("subscriptions") == (
        "# tundish subscribe inbox --as <subscriber> --queue q --filter '.id\n# > 1'\n"
    )


def test_change_keeps_the_other_rules_and_a_refused_one_keeps_all(user):
    user.subscribe(*LEASED, "--max-held", 2, "--every", "5m", "--limit", 3)
    rules = (
        'rules: {"queue":"q","select":"since_last_read","limit":3,"consume":"on_ack",'
        '"share":"one","lease":60,"max_attempts":3,"start":"all"}\n'
    )
    assert user("change", "inbox", "--lease", "1m", "--unset", "every,max-held") == (
        f"changed inbox\n{rules}"
    )
    assert "max-held" in user.fails(2, "change", "inbox", "--unset", "queue")
    assert "both" in user.fails(2, "change", "inbox", "--limit", 1, "--unset", "limit")
    assert "--share one" in user.fails(2, "change", "inbox", "--select", "latest")
    assert "compile" in user.fails(1, "change", "inbox", "--filter", "(")
    assert user.fails(2, "change", "other", "--limit", 1) == "no subscription named other"
    assert user.subscribe(queue=None) == rules


def test_auto_warns_of_a_flood_and_anything_else_needs_a_subscriber(user):
    result = user.run("subscribe", "ci", "--queue", "q", "--auto")
    assert result.code == 0 and "every new branch will get the whole queue" in result.err
    assert result.out.endswith('"start":"all","auto":true,"expire":1209600}\n')
    assert "--as" in user.fails(2, "subscribe", "s", "--queue", "q")
    assert user("subscribe", "ci", env={"TUNDISH_AS": "ann"}).startswith("bound ann to ci\n")


def test_one_subscriber_is_shown_moved_and_unsubscribed_alone(user):
    for name, subscriber in [("a", "w1"), ("b", "w1"), ("b", "w2")]:
        user.subscribe(name=name, to=subscriber)
    user.publish("q", *range(6))
    assert "beyond the end" in user.run("seek", "b", 8, "--as", "w1").err
    assert user("seek", "b", 7, "--as", "w1") == "w1 will read b from 7\n"
    assert "not bound" in user.fails(2, "seek", "a", 1, "--as", "w2")
    rows = user.json_lines("status", "--as", "w1", "--json")
    assert [(row["subscription"], row["cursor"]) for row in rows] == [("a", 0), ("b", 6)]
    assert "either" in user.fails(2, "unsubscribe", "a", "--all", "--as", "w1")
    assert user("unsubscribe", "--all", "--as", "w1") == "".join(
        f"unbound w1 from {name}; its read position was removed\n" for name in "ab"
    )
    assert user("status").startswith("b\tw2\t")


def test_why_tells_a_queue_that_waits_for_branches_from_one_that_nobody_reads(user):
    user("subscribe", "ci", "--queue", "q", "--auto", "--start", "new")
    user.publish("q", "task")
    assert "no subscriber has joined ci; a branch does" in user.run("why", 1).err
    assert "has not joined ci" in user.run("why", 1, "--as", "@here").err
    assert "nobody reads" in user.run("why", 1, "--as", "ann").err


def test_why_and_leases_print_a_reason_as_one_json_string(user):
    user.set_time(1000)
    user.publish("q", "task")
    result = user.run("why", 1)
    assert (result.code, result.out) == (0, "") and "nobody reads" in result.err
    user.subscribe(*LEASED)
    user("pull", "inbox", "--as", "w1")
    user("release", 1, "--as", "w1", "--reason", "no\tdisk")
    assert user("why", 1) == (
        'inbox\tw1\tdelivered\tat=1000\ttimes=1\tlease=waiting\tattempts=1\treason="no\\tdisk"\n'
    )
    assert user("why", 1, "--json") == (
        '{"subscription":"inbox","subscriber":"w1","verdict":"delivered","at":1000,"times":1,'
        '"lease":"waiting","attempts":1,"reason":"no\\tdisk"}\n'
    )
    plain = lease_line("inbox", 1, "waiting", "w1", 1, 1000)
    assert user("leases") == plain.replace("\n", '\treason="no\\tdisk"\n')


def test_several_acks_print_a_line_each_and_a_result_keeps_its_spelling(user):
    user.set_time(1000)
    user.subscribe()
    user.subscribe(to="w2", queue=None)
    user.publish("q", 1, 2)
    user("ack", 1, "--as", "w2")
    result = user.run("ack", 2, 1, "--as", "w1", "--result", '{"n": 1.0e3}')
    assert (result.code, result.out) == (3, "acked 2\nalready acked by w2 at 1000\n")
    assert user("list", "q", "--limit", 1).endswith('"at":1000,"result":{"n":1.0e3}}]}\n')
