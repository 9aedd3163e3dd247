"""Whatever a scheduler does with tasks and their outputs, the answer is right or refused."""

import re
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from davy import IntegrityError
from tests.harness import Davy
from tests.hostile import Adversary, Kit, moves, workload
from tests.hostile.moves import MOVES, Recorder, Strike
from tests.hostile.wire import Done
from tests.hostile.workload import JOIN, PARTITIONS, QUERIES, SORT, TRIANGLE

CUT = ("--partitions", PARTITIONS)
OUTPUT = r"the output of task \d+ of stage \d+"


class Arena:
    """The tables, with each query's right answer and a record of an honest job for it."""

    def __init__(self, folder):
        self.davy = Davy(folder)
        self.answers = workload.seal(self.davy)
        self.records = {query: Recorder() for query in QUERIES}
        for query, recorder in self.records.items():
            self.answers_rightly(query, recorder)

    def answers_rightly(self, query, adversary):
        with Kit() as kit:
            kit.adversary = adversary
            rows = self.davy.rows(query, *CUT, env=kit.env)
        assert workload.answer(query, rows) == self.answers[query]

    def refuses(self, query, adversary, cause):
        with Kit() as kit:
            kit.adversary = adversary
            message = self.davy.fails(3, "sql", query, *CUT, env=kit.env)
        assert re.search(f"integrity check failed: {cause}\\. ", message), message
        assert not self.davy.scratch()

    def strike(self, query, move, task=None):
        record = self.records[query]
        return Strike(move, task or record.targets(move)[0], record)

    def edges(self, query):
        inputs = self.records[query].inputs
        return {(pick.stage, stage) for (stage, _), picks in inputs.items() for pick in picks}


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    return Arena(tmp_path_factory.mktemp("arena"))


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        (moves.skip_task, f"{OUTPUT} was left out"),
        (moves.feed_twice, f"{OUTPUT} was given twice"),
        (moves.feed_two_attempts, f"{OUTPUT} was given twice"),
        (moves.feed_another_attempt, r"outputs from different runs of stage \d+ were mixed"),
        (moves.swap_producers, f"{OUTPUT} was left out"),
        (moves.swap_partitions, f"{OUTPUT} was meant for another job or consumer"),
        (moves.swap_sides, f"{OUTPUT} was meant for another job or consumer"),
        (moves.replay_another_job, "a stream's header is not authentic"),
        (moves.flip_header, "a stream's header is not authentic"),
        (moves.flip_block, "a stream's block is not authentic"),
        (moves.drop_block, "a stream's block is not authentic"),
        (moves.repeat_block, "a stream's block is not authentic"),
        (moves.reorder_blocks, "a stream's block is not authentic"),
        (moves.repeat_last_block, "a stream goes on after its last block"),
        (moves.cut_stream, "a stream ends before its last block"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_move_on_a_shuffle_is_refused(arena, move, cause):
    arena.refuses(JOIN, arena.strike(JOIN, move), cause)


@pytest.mark.parametrize("move", [moves.repack, moves.lose_output])
def test_a_harmless_move_gives_the_right_answer(arena, move):
    strike = arena.strike(JOIN, move)
    arena.answers_rightly(JOIN, strike)
    assert strike.struck


def test_a_second_attempt_may_stand_in_if_no_one_has_read_the_first(arena):
    strike = arena.strike(JOIN, moves.feed_another_attempt, max(arena.records[JOIN].inputs))
    arena.answers_rightly(JOIN, strike)
    assert strike.struck


def test_two_paths_from_one_stage_must_start_from_the_same_run(arena):
    """With A -> B -> C and A -> C, all of B reads one run of A and all of C reads another."""
    edges = arena.edges(TRIANGLE)
    [(a, c)] = [(a, c) for a, b in edges for via, c in edges if via == b and (a, c) in edges]
    second_run = {}

    def attempt(host, order):
        if order.stage != c:
            return host.run(order)
        picks = host.picks(order)
        if not second_run:
            second_run.update({p: host.rerun(order.job, p) for p in picks if p.stage == a})
        return host.run(host.with_picks(order, [second_run.get(pick, pick) for pick in picks]))

    cause = f"outputs from different runs of stage {a} were mixed"
    arena.refuses(TRIANGLE, Adversary(attempt=attempt), cause)


def test_the_client_guards_against_a_mix_that_no_enclave_can_see(arena):
    """The two tasks of the last stage each read a whole run of the stage before, but not one."""
    last = max(arena.records[SORT].inputs)
    strike = arena.strike(SORT, moves.feed_another_attempt, last)
    arena.refuses(SORT, strike, f"outputs from different runs of stage {last[0] - 1} were mixed")


@pytest.mark.parametrize("query", [JOIN, SORT], ids=["to an enclave", "to the client"])
def test_one_task_cannot_be_run_in_place_of_another(arena, query):
    stage = max(stage for stage, task in arena.records[query].inputs if task == 1)

    def attempt(host, order):
        if order.id != (stage, 1):
            return host.run(order)
        done = host.run(replace(order, task=0))
        return Done(replace(done.pick, task=1), done.receipt)

    cause = f"the output of task 0 of stage {stage} was given twice"
    arena.refuses(query, Adversary(attempt=attempt), cause)


@pytest.mark.parametrize("number", [{"task": PARTITIONS}, {"stage": 99}], ids=["task", "stage"])
def test_a_task_that_the_job_does_not_have_is_not_run(arena, number):
    def attempt(host, order):
        state, _, _, receipt = host.run(replace(order, **number)).split()
        return f"{state} {order.stage} {order.task} {receipt}"

    cause = "an untrusted part sent a malformed task number"
    arena.refuses(JOIN, Adversary(attempt=attempt), cause)


@pytest.mark.slow
def test_a_thousand_random_moves_end_in_the_right_answer_or_a_refusal(arena):
    """`scripts/check-guard` shows that this fails, by a wrong answer, without the guard."""
    random = Random(2024)
    targets = {
        move: [(query, task) for query in QUERIES for task in arena.records[query].targets(move)]
        for move in MOVES
    }
    outcomes = Counter()
    with Kit() as kit, arena.davy.session(host=kit.program, partitions=PARTITIONS) as spark:
        for number in range(1000):
            move = random.choice(MOVES)
            query, task = random.choice(targets[move])
            kit.adversary = Strike(move, task, arena.records[query], seed=number)
            kit.forget()
            try:
                rows = spark.sql(query).toArrow().to_pylist()
            except IntegrityError:
                outcomes["refused"] += 1
            else:
                if workload.answer(query, rows) != arena.answers[query]:
                    pytest.fail(f"WRONG ANSWER after move {number}, {move.__name__} on {task}")
                outcomes["right"] += 1
            assert kit.adversary.struck
    assert outcomes["refused"] > 500
    assert outcomes["right"] > 50
    assert not arena.davy.scratch()
