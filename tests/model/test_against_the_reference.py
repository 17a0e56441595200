"""Random commands and clock steps have the same results on an inbox as on the reference model.

For a longer run on new seeds: HYPOTHESIS_PROFILE=fuzz TUNDISH_MODEL_RUNS=500 pytest tests/model
"""

import collections
import itertools
import os
import random

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from model.commands import Commands

RUNS = {"sqlite": 26, "postgresql": 8}
STEPS = 100

# Hypothesis draws and shrinks a seed for each step, and the seed picks the command. That keeps the
# commands in their weights, so that most histories get as far as retries, parking and retention.
seeds = st.integers(0, 2**32)


@pytest.fixture
def new_database(engine, quick_folder, request):
    if engine == "postgresql":
        return lambda: request.getfixturevalue("server").new_database().url
    paths = (quick_folder / f"{number}.db" for number in itertools.count())
    return lambda: next(paths)


def test_any_history_agrees_with_the_reference(engine, new_database, tmp_path):
    class Machine(RuleBasedStateMachine):
        commands = None

        @initialize(seed=seeds)
        def open_an_inbox(self, seed):
            self.first_seed, self.uses = seed, collections.Counter()
            self.commands = Commands(new_database(), tmp_path / "config.yml", random.Random(seed))

        @rule(seed=seeds)
        def run_a_command(self, seed):
            self.uses[seed] += 1  # A seed that comes again picks afresh.
            self.commands.run_one(random.Random(f"{self.first_seed} {seed} {self.uses[seed]}"))

        @invariant()
        def states_agree(self):
            self.commands.compare_states()

        def teardown(self):
            if self.commands:
                self.commands.inbox.close()

    runs = int(os.environ.get("TUNDISH_MODEL_RUNS", RUNS[engine]))
    options = {"max_examples": runs, "stateful_step_count": STEPS}
    run_state_machine_as_test(
        Machine, settings=settings(suppress_health_check=list(HealthCheck), **options)
    )
