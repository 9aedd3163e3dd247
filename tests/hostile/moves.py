"""What a hostile scheduler can try. A move strikes one task, and leaves the rest of the job alone.

A move is a function of a `Scene`. One on inputs returns the picks to give the task in place of its
own. One on an output changes the task's streams, before anyone has read them.
"""

from dataclasses import dataclass, replace
from random import Random

from tests.hostile.host import Host
from tests.hostile.kit import Adversary
from tests.hostile.wire import Done, Pick, Stream, decode_output, encode_output, flipped


@dataclass
class Scene:
    host: Host
    job: str
    random: Random
    picks: list[Pick]
    earlier: dict[tuple[int, int], bytes]
    """Each task's output in another job for the same query."""
    streams: list[Stream]

    def any_pick(self):
        return self.random.randrange(len(self.picks))

    def long_stream(self):
        """The blocks of a stream that has at least three."""
        return self.random.choice([s for s in self.streams if len(s.blocks) >= 3]).blocks


class Recorder(Adversary):
    """Behaves, and keeps what it sees of a job."""

    def __init__(self):
        self.inputs, self.outputs = {}, {}

    def attempt(self, host, order):
        state = host.run(order)
        self.inputs[order.id] = host.picks(order)
        self.outputs[order.id] = host.output(order.job, state.pick).read_bytes()
        return state

    def targets(self, move):
        """The tasks on which `move` can be made."""

        def fits(task):
            stages = [pick.stage for pick in self.inputs[task]]
            streams = decode_output(self.outputs[task])
            if move is swap_producers:
                return len(set(stages)) < len(stages)
            if move is swap_sides:
                return len(set(stages)) == 2
            if move is swap_partitions:
                return len(streams) > 1
            if move in ON_BLOCKS:
                return any(len(stream.blocks) >= 3 for stream in streams)
            return bool(stages) or move in ON_OUTPUTS

        return list(filter(fits, sorted(self.inputs)))


class Strike(Adversary):
    """Makes `move` on the first attempt at `task`. `earlier` has recorded the same query."""

    def __init__(self, move, task, earlier, seed=0):
        self.struck = False
        self._move, self._task, self._earlier, self._random = move, task, earlier, Random(seed)

    def attempt(self, host, order):
        if self.struck or order.id != self._task:
            return host.run(order)
        self.struck = True
        scene = Scene(host, order.job, self._random, host.picks(order), self._earlier.outputs, [])
        if self._move not in ON_OUTPUTS:
            return host.run(host.with_picks(order, self._move(scene)))
        done = host.run(order)
        scene.streams = decode_output(host.output(order.job, done.pick).read_bytes())
        self._move(scene)
        return Done(host.plant(order.job, done.pick, encode_output(scene.streams)), done.receipt)


def skip_task(scene):
    del scene.picks[scene.any_pick()]
    return scene.picks


def feed_twice(scene):
    at = scene.any_pick()
    return [*scene.picks[: at + 1], *scene.picks[at:]]


def feed_two_attempts(scene):
    at = scene.any_pick()
    scene.picks.insert(at + 1, scene.host.rerun(scene.job, scene.picks[at]))
    return scene.picks


def feed_another_attempt(scene):
    """Harmless only if no other task has read, or will read, the first."""
    at = scene.any_pick()
    scene.picks[at] = scene.host.rerun(scene.job, scene.picks[at])
    return scene.picks


def swap_producers(scene):
    picks = scene.picks
    at = scene.random.choice([at for at, pick in enumerate(picks) if pick.task > 0])
    picks[at - 1], picks[at] = picks[at], picks[at - 1]
    return picks


def swap_sides(scene):
    one, other = {pick.stage for pick in scene.picks}
    return [replace(pick, stage=one + other - pick.stage) for pick in scene.picks]


def replay_another_job(scene):
    at = scene.any_pick()
    pick = scene.picks[at]
    scene.picks[at] = scene.host.plant(scene.job, pick, scene.earlier[pick.stage, pick.task])
    return scene.picks


def lose_output(scene):
    """Harmless: the client has the task run again."""
    scene.host.output(scene.job, scene.picks[scene.any_pick()]).unlink()
    return scene.picks


def swap_partitions(scene):
    streams = scene.streams
    at = scene.random.randrange(1, len(streams))
    streams[at - 1], streams[at] = streams[at], streams[at - 1]


def flip_header(scene):
    stream = scene.random.choice(scene.streams)
    stream.header = flipped(stream.header, scene.random.randrange(len(stream.header)))


def flip_block(scene):
    blocks = scene.random.choice(scene.streams).blocks
    at = scene.random.randrange(len(blocks))
    blocks[at] = flipped(blocks[at], scene.random.randrange(len(blocks[at])))


def repack(scene):
    """Harmless: the same streams, laid out anew."""


def drop_block(scene):
    blocks = scene.long_stream()
    del blocks[scene.random.randrange(len(blocks) - 1)]


def repeat_block(scene):
    blocks = scene.long_stream()
    at = scene.random.randrange(len(blocks) - 1)
    blocks.insert(at, blocks[at])


def repeat_last_block(scene):
    blocks = scene.long_stream()
    blocks.append(blocks[-1])


def reorder_blocks(scene):
    blocks = scene.long_stream()
    at = scene.random.randrange(1, len(blocks))
    blocks[at - 1], blocks[at] = blocks[at], blocks[at - 1]


def cut_stream(scene):
    blocks = scene.long_stream()
    del blocks[scene.random.randrange(1, len(blocks)) :]


ON_INPUTS = [
    skip_task,
    feed_twice,
    feed_two_attempts,
    feed_another_attempt,
    swap_producers,
    swap_sides,
    replay_another_job,
    lose_output,
]
ON_BLOCKS = [drop_block, repeat_block, repeat_last_block, reorder_blocks, cut_stream]
ON_OUTPUTS = [swap_partitions, flip_header, flip_block, repack, *ON_BLOCKS]
MOVES = ON_INPUTS + ON_OUTPUTS
