"""No form of an item, and no cut of one, shows part of a secret."""

import json

from hypothesis import given
from hypothesis import strategies as st
from support import turns
from support.credentials import GITHUB, SECRETS, key, leaks
from support.properties import examples

from tundish.delivery import forms, selection
from tundish.delivery.offer import UNREAD, Budget, Candidate, OutOfTimeError
from tundish.errors import ExpressionError
from tundish.records import Item


class Evaluation:
    """Loads no more than it is asked for."""

    def __init__(self, text, form):
        self.text, self.payload, self.form = text, json.dumps(text), form

    def judge(self, items):
        return iter([True] * len(items))

    def load(self, item, characters):
        return Item(item.id, item.queue, item.key, self.payload[:characters], 0)

    def render(self, item):
        if self.form == "failed":
            raise ExpressionError(f'string ({self.payload[:25]}...") cannot be added')
        if self.form == "late":
            raise OutOfTimeError
        return self.text


def pull(text, room, form, at_hand=0):
    evaluation, budget = Evaluation(text, form), Budget(room, masks=True)
    template = {"template": None} if form == "default" else {}
    offer, _ = turns.make_offer("m", select="latest", limit=1, **template)
    payload = evaluation.payload
    offer.unread = [[Candidate(UNREAD, len(payload), None, 1, "q", "k", payload[:at_hand], 0)]]
    return selection.plan(offer, evaluation, budget).output.decode()


@examples(300)
@given(
    st.one_of(st.integers(0, 30), st.integers(0, 3000)),
    st.lists(st.sampled_from([*SECRETS, key(lines=100)]), min_size=1, max_size=5),
    st.integers(1, 40),
    st.integers(256, 3000),
    st.sampled_from(["default", "template", "failed", "late"]),
    st.integers(0, 6000),
)
def test_no_budget_shows_part_of_a_secret(padding, secrets, times, room, form, at_hand):
    output = pull(" ".join(["." * padding, *secrets * times]), room, form, at_hand)
    assert not leaks(output) and len(output.encode()) <= room
    assert "delivered=1" in output


def test_what_follows_a_long_secret_takes_its_room():
    assert pull(key(lines=900) + " is bad", 300, "default").endswith('[q#1] k "[secret] is bad"\n')


def test_a_key_and_an_error_are_masked():
    form = forms.masked_form(Item(1, "q", GITHUB, "1", 0), "1", f'{GITHUB} ("ghp_7Z7...") is bad')
    assert form == b'[q#1] [secret] 1 (template error: [secret] (...") is bad)\n'
