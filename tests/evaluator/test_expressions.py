"""Filters and templates on items, through a real jq in a real child."""

import json

import pytest
from support.stopwatches import JqStopwatch

from tundish.errors import ExpressionError
from tundish.evaluator import programs
from tundish.evaluator.guard import CutShortError, Evaluator
from tundish.evaluator.rule_program import RuleProgram, check_rules
from tundish.records import Item

NOWHERE = {"subscriber": "w1", "repo": None, "branch": None}
HAZARDS = """.payload | if . == "loop" then until(false; .) elif . == "fail" then error
    elif . == "slow" then (reduce range(300000) as $n (0; . + 1) | true) else . == "yes" end"""


class CountingEvaluator(Evaluator):
    requests = 0

    def run_together(self, *arguments):
        self.requests += 1
        return super().run_together(*arguments)


@pytest.fixture
def stopwatch():
    return JqStopwatch()


@pytest.fixture
def evaluator(stopwatch):
    with CountingEvaluator(stopwatch) as running:
        yield running


def items(*payloads):
    return [Item(id, "q", None, json.dumps(p), 0) for id, p in enumerate(payloads, 1)]


def render(evaluator, template, payload=None, filter=None, variables=NOWHERE):
    check_rules(evaluator, filter, template)
    return RuleProgram(evaluator, filter, template, variables).render(*items(payload))


def test_quick_items_share_requests(evaluator):
    program = RuleProgram(evaluator, ".payload % 7 == 0", None, NOWHERE)
    assert list(program.matches(items(*range(2000)))) == [n % 7 == 0 for n in range(2000)]
    assert evaluator.requests < 100


@pytest.mark.parametrize(
    ("filter", "verdict"),
    [("empty", False), ("null, false", False), ("false, 0", True), ('"", error', True)],
)
def test_any_true_output_is_a_match(evaluator, filter, verdict):
    program = RuleProgram(evaluator, filter, None, NOWHERE)
    assert list(program.matches(items(*range(20)))) == [verdict] * 20


def test_only_the_item_at_fault_is_blamed_and_timed(evaluator):
    payloads = ["no", "yes"] * 20 + ["fail", "yes", "loop", "no", "slow", "yes"]
    program = RuleProgram(evaluator, HAZARDS, None, NOWHERE)
    results = [(verdict, evaluator.cpu_seconds) for verdict in program.matches(items(*payloads))]
    verdicts = [v if isinstance(v, bool) else str(v) for v, _ in results]
    out_of_cpu = "item 43: jq passed its limit of 1 s of CPU"
    assert verdicts == [False, True] * 20 + ["fail", True, out_of_cpu, False, True, True]
    assert [p for p, (_, cpu) in zip(payloads, results) if cpu > 0.03] == ["loop", "slow"]


def test_a_caller_who_stops_early_does_not_wait_for_later_items(evaluator):
    evaluator.start()
    deaths, stop = [], evaluator._stop
    evaluator._stop = lambda: (stop(), deaths.append(evaluator.cpu_seconds))[0]
    verdicts = RuleProgram(evaluator, HAZARDS, None, NOWHERE).matches(
        items(*["yes"] * 20, *["loop"] * 20)
    )
    assert [next(verdicts) for _ in range(20)] == [True] * 20
    assert sum(deaths) < 0.2


def test_a_deadline_cuts_short_the_slow_item_and_no_earlier_one(evaluator, stopwatch):
    verdicts = RuleProgram(evaluator, HAZARDS, None, NOWHERE).matches(items(*["no"] * 20, "loop"))
    assert [next(verdicts) for _ in range(20)] == [False] * 20
    evaluator.until = stopwatch() + 0.2
    with pytest.raises(CutShortError):
        next(verdicts)


def test_the_limits_grow_with_the_item(evaluator):
    """Parsing these objects takes jq more than the 1 s and the 1 GiB that a small item gets."""
    dense = Item(1, "q", None, '{"ok":false,"x":[' + "{}," * (3 << 20) + "{}]}", 0)
    program = RuleProgram(evaluator, ".payload.ok == false", None, NOWHERE)
    assert list(program.matches([dense, *items({"ok": True})])) == [True, False]


def test_rendering_between_two_verdicts(evaluator):
    program, batch = RuleProgram(evaluator, ".id > 28", ".payload", NOWHERE), items(*range(30))
    verdicts = zip(batch, program.matches(batch))
    assert [program.render(item) for item, matched in verdicts if matched] == ["28", "29"]


def test_variables_are_values(evaluator):
    variables = {"subscriber": "w1", "repo": None, "branch": '"\\(error) é $ENV'}
    shown = render(evaluator, "{$subscriber, $repo, $branch}", variables=variables)
    assert json.loads(shown) == variables
    program = RuleProgram(evaluator, ".payload == $branch", None, variables)
    assert list(program.matches(items("main", variables["branch"]))) == [False, True]


@pytest.mark.parametrize(
    ("filter", "uses"),
    [
        (".payload.to == $subscriber", True),
        ('"\\($repo)" == .key', True),
        ("{$branch} == .payload", True),
        ('.key == "$branch" # or $repo', False),
        (".payload as {$branch} | $branch", False),
        (None, False),
    ],
)
def test_jq_decides_whether_a_filter_uses_a_variable(evaluator, filter, uses):
    assert check_rules(evaluator, filter, "$subscriber") is uses


def test_an_unknown_variable_is_named(evaluator):
    with pytest.raises(ExpressionError, match=r"^--filter does not compile: \$brunch is not def"):
        check_rules(evaluator, "$repo == $brunch", None)


@pytest.mark.parametrize("filter", [None, "true\n|\n."])
def test_loc_tells_the_expression_s_own_line(evaluator, filter):
    template = "[$__loc__.line,\n$__loc__.line, isstring]"
    assert render(evaluator, template, filter=filter) == "[1,2,false]"
    assert evaluator.run(programs.wrap("$__loc__.line", programs.KEY), "0") == "1"


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ('["", 0, true, [], {}] | map(isstring)', [True, False, False, False, False]),
        ("[(0 | isnumber), (false | isboolean), ([] | isarray), ({} | isobject)]", [True] * 4),
        ("def isstring: 7; isstring", 7),
        ('"a" | matches("q"; "")', []),
        (
            '"é ab" | matches("(?<n>a)(z)?(b)"; "g")',
            [
                [
                    {"offset": 2, "length": 2, "string": "ab"},
                    {"offset": 2, "length": 1, "string": "a", "name": "n"},
                    {"offset": 3, "length": 1, "string": "b"},
                ]
            ],
        ),
        ('"1970-01-01T00:01:00Z" | fromdate', 60),
        ('"1970-01-01T02:00:00.250+02:00" | fromdate', 0.25),
        ('"1970-01-01 00:00:00-0230" | fromdateiso8601', 9000),
        ('"1970-01-01T01:00+01" | fromdate', 0),
        ('"1969-12-31t23:59:59.5z" | fromdate', -0.5),
        ('"1970-01-01T02:00:00+0200" | strptime("%FT%T%z") | mktime', 0),
        ('"1970-01-01T00:00:00Z" | strptime("%FT%T%z") | mktime', 0),
        ('"1970-01-02 -02:30 00:00" | strptime("%F %z %R") | mktime', 95400),
        (
            '"02/Jan/1970:00:00 +01 -05" | strptime("%d/%b/%Y:%R%z") | [mktime, .[8]]',
            [82800, " -05"],
        ),
        ('"1970-01-02 %z" | strptime("%F %%z") | mktime', 86400),
    ],
)
def test_jaq_s_functions_give_jaq_s_answers(evaluator, expression, answer):
    assert json.loads(render(evaluator, expression)) == answer


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        (r'"a\nb" | [test("^b"; "m"), test("(?m)^b")]', [False, True]),
        (r'"a\nb" | [test("a.b"; "s"), test("(?s)a.b")]', [False, True]),
        ('"a" | [try capture("(?P<n>a)") catch 0, capture("(?<n>a)")]', [0, {"n": "a"}]),
        ('"ab" | [[scan(".")], first(scan("."))]', [["a", "b"], "a"]),
        ('[1, null] | [join(","), (map(tostring) | join(","))]', ["1,", "1,null"]),
        ('[{}] | [try join(",") catch 0, (map(tostring) | join(","))]', [0, "{}"]),
        ("[1.5 % 1, fmod(1.5; 1)]", [0, 0.5]),
    ],
)
def test_where_jaq_differs_the_manual_gives_jq_s_answer_and_a_way_round(
    evaluator, expression, answer
):
    assert json.loads(render(evaluator, expression)) == answer


@pytest.mark.parametrize("text", ["soon", "2026-13-01T00:00:00+01:00", "2026-03-01T10:00:00", 1])
def test_what_is_no_date_is_still_an_error(evaluator, text):
    with pytest.raises(ExpressionError, match=r"does not match format|requires string"):
        render(evaluator, ".payload | fromdate", text)


def test_jaq_s_functions_are_compiled_only_where_they_are_named():
    assert "def isstring" not in programs.for_subscription(".payload.ok", "fromdate")
    assert "capture" not in programs.for_subscription("isstring", None)
