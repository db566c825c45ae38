"""What is measured, and what it has to come to."""

import sys
from contextlib import ExitStack
from functools import partial

from reconciler.util.multimap import grouped
from tests.benchmark.chains import Chain
from tests.benchmark.contenders import Arena, arena, best, mean
from tests.benchmark.cycles import after_applies, complete_and_changed, cycles, growth_over_reloads, polls
from tests.benchmark.hand_offs import Linked
from tests.benchmark.tables import Verdict
from tests.benchmark.workload import INVENTORY, Workload

TERRAFORM, FLOOR, CHECK = "`terraform plan -refresh-only`", "the floor", "`check`"
TEXT, FIRST_RUN, NEXT_RUN = "`check`, text report", "`run`, empty store", "`run`, full store"
LINT, CHAIN = "`lint`", "`check`, linked states"
COMMANDS = {
    LINT: Arena.lint,
    CHAIN: Arena.check_chain,
    TERRAFORM: Arena.terraform,
    FLOOR: Arena.floor,
    CHECK: Arena.check,
    TEXT: Arena.check_as_text,
    FIRST_RUN: Arena.first_run,
    NEXT_RUN: Arena.next_run,
}
ONE_STATE, START_UP = "1 state of 200 instances", "1 instance (start-up)"
ROUNDS, CYCLES, RELOADS, APPLIES = 3, 10, 30, 200
CLOSE_ROUNDS = 5  # for a ratio near its target: the best of two runs is often still a slow one
MEAN_ROUNDS = 10
POLLS, POLL_SECONDS = 12, 10

_HEADS = ((False, ""), (True, ", stale at the head"))

# What grows, its smaller size, the name and workload of any size, and the commands.
GROWTH = (
    ("states", 200, "{:,} states of 10 instances", lambda n: Workload(states=n, instances=10), [CHECK]),
    ("instances", 2_000, "1 state of {:,} instances", lambda n: Workload(instances=n), [CHECK]),
    (
        "findings",
        4_000,
        "{:,} findings",
        lambda n: Workload(instances=n // 4, restart_every=1),
        [TEXT, FIRST_RUN, NEXT_RUN],
    ),
)


class Bench:
    def __init__(self):
        self.costs = {}

    def small_state(self):
        with arena(Workload(dependent=INVENTORY)) as place:
            self._race(ONE_STATE, place, [TERRAFORM, FLOOR, CHECK], ROUNDS)
            cycle, downloads, parses = cycles(place, CYCLES)
        self.costs[ONE_STATE, "daemon cycle"] = cycle
        terraform, check = self.costs[ONE_STATE, TERRAFORM], self.costs[ONE_STATE, CHECK]
        work = f"{CHECK}, {ONE_STATE}"
        yield _faster(work, check, terraform, 7)
        yield from _frugal(work, check, calls=10, megabytes=120)
        work = "daemon cycle, 200 instances, state unchanged"
        yield _faster(work, cycle, terraform, 25)
        counted = f"{downloads} downloads and {parses} parses in {CYCLES} cycles"
        yield Verdict(work, "no state downloaded or parsed again", counted, downloads == parses == 0)

    def many_states(self):
        name = "1,000 states of 10 instances"
        yield self._near_the_floor(name, Workload(states=1000, instances=10), MEAN_ROUNDS)
        yield from _frugal(f"{CHECK}, {name}", self.costs[name, CHECK], calls=60, megabytes=400)

    def large_state(self):
        yield self._near_the_floor("1 state of 20,000 instances", Workload(instances=20_000), ROUNDS)

    def changed_state(self):
        name = "5,000 states of 2 instances"
        print(f"measuring {name}", file=sys.stderr)
        with arena(Workload(states=5000, instances=2)) as place:
            complete, changed = complete_and_changed(place, CLOSE_ROUNDS)
        self.costs[name, "daemon cycle"], self.costs[name, "daemon cycle, 1 state changed"] = complete, changed
        work, share = "daemon cycle, 1 of 5,000 states changed", changed.cpu / complete.cpu
        yield Verdict(work, "under 3% of a complete cycle's CPU", f"{share:.1%}", share < 0.03)
        peak = changed.megabytes
        yield Verdict("daemon, 5,000 states", "under 600 MB throughout", f"{peak:.0f} MB", peak < 600)

    def ec2_poll(self):
        name = "5,000 states of 2 instances"
        print(f"measuring polls of {name}", file=sys.stderr)
        with arena(Workload(states=5000, instances=2)) as place:
            poll, listings = polls(place, POLLS, POLL_SECONDS)
        self.costs[name, "daemon poll of EC2"], self.costs[name, "reading the listings"] = poll, listings
        work, ratio = "daemon poll of EC2, 5,000 states unchanged", poll.cpu / listings.cpu
        yield Verdict(work, "at most 1.3x the CPU of reading the same listings", f"{ratio:.2f}x", ratio <= 1.3)
        yield Verdict(work, "under 600 MB throughout", f"{poll.megabytes:.0f} MB", poll.megabytes < 600)

    def linked_states(self):
        linked = {f"60 states that each read 4{how}": Chain(60, reads=4, stale=stale) for stale, how in _HEADS}
        alone, *costs = self._in_turns({"60 unlinked states": Chain(60, reads=0), **linked}, [CHAIN], MEAN_ROUNDS)
        for name, cost in zip(linked, costs, strict=True):
            ratio = cost.cpu / alone.cpu
            yield Verdict(f"{CHECK}, {name}", "under 2x the CPU of unlinked ones", f"{ratio:.2f}x", ratio < 2)

    def hand_offs(self):
        name, size = "1,000 states of 10 instances", {"states": 1000, "instances": 10}
        works = {name: Workload(**size), f"{name} and 5 hand-offs": Linked(**size)}
        without, with_them = self._in_turns(works, [CHECK], MEAN_ROUNDS)
        work, ratio = f"{CHECK}, 1,000 states with 5 hand-offs each", with_them.cpu / without.cpu
        yield Verdict(work, "under 1.5x the CPU of the same with none", f"{ratio:.2f}x", ratio < 1.5)

    def chains(self):
        """Four times the size takes 4x the CPU if the work is linear, and 16x if it is quadratic."""
        for stale, how in _HEADS:  # with nothing stale, a few hundred subnets are lost in the start-up
            for size, name, chain in (
                (200 if stale else 2000, "a chain of 5 states with {} subnets", partial(Chain, 5, stale=stale)),
                (200, "a chain of {} states", partial(Chain, subnets=0, stale=stale)),
            ):
                sizes = {name.format(n) + how: chain(n) for n in (size, 4 * size)}
                ratio = self._growth({"1 unlinked state": Chain(1), **sizes}, CHAIN, ROUNDS if stale else MEAN_ROUNDS)
                work = f"{CHECK}, {name.format(f'{size} to {4 * size}')}{how}"
                if stale and chain(size).states > 5:  # each finding lists every state before it
                    yield Verdict(work, "none: the report itself is quadratic", f"{ratio:.1f}x", None)
                else:
                    yield Verdict(work, "linear: under 8x the CPU without start-up", f"{ratio:.1f}x", ratio < 8)

    def applies(self):
        print(f"measuring {APPLIES} applies", file=sys.stderr)
        workload = Workload(instances=100, restart_every=100, task_definitions=100)
        with arena(workload) as new, arena(workload) as old:
            first, last = after_applies(new, old, APPLIES, CYCLES)
        for cycle, early, late in zip(("daemon cycle, state changed", "daemon cycle"), first, last, strict=True):
            self.costs["100 hosts, first applies", cycle] = early
            self.costs[f"100 hosts, {APPLIES} applies", cycle] = late
            work, ratio = f"{cycle}, after {APPLIES} applies", late.cpu / early.cpu
            yield Verdict(work, "CPU within 1.5x of that after the first", f"{ratio:.2f}x", ratio <= 1.5)

    def outputs(self):
        sizes = {f"{size:,} outputs": Workload(instances=10, more_outputs=size - 10) for size in (40_000, 400_000)}
        ratio = self._growth({START_UP: Workload(instances=1), **sizes}, CHECK, 2 * ROUNDS, repeats=4)
        work = f"{CHECK}, 40,000 to 400,000 outputs"
        yield Verdict(work, "at most 12x the CPU without start-up", f"{ratio:.1f}x", ratio <= 12)

    def code(self):
        name, workload = "1 state of 500 instances", Workload(instances=500, dependent=INVENTORY)
        with arena(workload) as place:
            self._race(name, place, [CHECK], ROUNDS)
            workload.write_code(place.folder, 500)
            self._race(f"{name}, 500 files of code", place, [CHECK], ROUNDS)
        added = self.costs[f"{name}, 500 files of code", CHECK].wall - self.costs[name, CHECK].wall
        yield Verdict(f"{CHECK}, 500 files of code", "under 1 s more than without", f"{added:.2f} s", added < 1)

    def lint(self):
        name, workload = "500 files of code, 500 findings", Workload(instances=500, dependent=INVENTORY)
        with arena(workload) as place:
            workload.write_code(place.folder, 499)
            workload.write_eips(place.folder)
            self._race(name, place, [LINT], ROUNDS)
        wall = self.costs[name, LINT].wall
        yield Verdict(f"{LINT}, {name}", "under 2 s", f"{wall:.2f} s", wall < 2)

    def reloads(self):
        print(f"measuring {RELOADS} reloads", file=sys.stderr)
        with arena(Workload()) as place:
            added = growth_over_reloads(place, RELOADS)
        yield Verdict(f"daemon, {RELOADS} SIGHUPs", "under 40 MB more", f"{added:.0f} MB", added < 40)

    def growth(self):
        for what, size, name, workload, commands in GROWTH:
            sizes = {name.format(n): workload(n) for n in (size, 10 * size)}
            costs = self._in_turns({START_UP: Workload(instances=1), **sizes}, commands, 2, repeats=2)
            for position, command in enumerate(commands):
                start_up, small, large = (cost.wall for cost in costs[position :: len(commands)])
                net = (large - start_up) / max(small - start_up, 0.001)
                measured = f"{large / small:.1f}x ({net:.1f}x without start-up)"
                work = f"{command}, {size:,} to {10 * size:,} {what}"
                yield Verdict(work, "at most 12x the time", measured, large / small <= 12)

    def _growth(self, works, command, rounds, repeats=1):
        """`works` are start-up alone, a small size and a large one. Gives large / small, each less start-up."""
        start_up, small, large = self._in_turns(works, [command], rounds, repeats)
        return (large.cpu - start_up.cpu) / max(small.cpu - start_up.cpu, 0.001)

    def _near_the_floor(self, name, workload, rounds):
        floor, check = self._in_turns({name: workload}, [FLOOR, CHECK], rounds)
        ratio = check.cpu / floor.cpu
        return Verdict(f"{CHECK}, {name}", "CPU within 1.5x of the floor", f"{ratio:.2f}x", ratio <= 1.5)

    def _in_turns(self, works, commands, rounds, repeats=1):
        """The mean of each command, work by work.

        The first two works are repeated within each round, so that they see as much of a busy spell as a long third.
        """
        print(f"measuring {list(works)[-1]}", file=sys.stderr)
        with ExitStack() as stack:
            places = [(work, stack.enter_context(arena(workload))) for work, workload in works.items()]
            turns = (places[:2] * repeats + places[2:]) * rounds
            taken = grouped(((work, each), COMMANDS[each](place)) for work, place in turns for each in commands)
        costs = {key: mean(runs) for key, runs in taken.items()}
        for key, cost in costs.items():
            self.costs.setdefault(key, cost)  # the table keeps what an earlier group measured
        return list(costs.values())

    def _race(self, work, place, commands, rounds):
        """The best run of each command. They take turns, so that a busy spell of the machine falls on all alike."""
        print(f"measuring {work}", file=sys.stderr)
        taken = [[COMMANDS[command](place) for command in commands] for _ in range(rounds)]
        for command, costs in zip(commands, zip(*taken, strict=True), strict=True):
            self.costs[work, command] = best(costs)


GROUPS = {
    "small-state": Bench.small_state,
    "many-states": Bench.many_states,
    "large-state": Bench.large_state,
    "changed-state": Bench.changed_state,
    "ec2-poll": Bench.ec2_poll,
    "linked-states": Bench.linked_states,
    "hand-offs": Bench.hand_offs,
    "chains": Bench.chains,
    "applies": Bench.applies,
    "outputs": Bench.outputs,
    "code": Bench.code,
    "lint": Bench.lint,
    "reloads": Bench.reloads,
    "growth": Bench.growth,
}


def _faster(work, ours, terraform, factor):
    ratio = terraform.wall / ours.wall
    return Verdict(work, f"at least {factor}x faster than Terraform", f"{ratio:.1f}x", ratio >= factor)


def _frugal(work, cost, *, calls, megabytes):
    yield Verdict(work, f"at most {calls} calls", str(cost.calls), cost.calls <= calls)
    yield Verdict(work, f"under {megabytes} MB", f"{cost.megabytes:.0f} MB", cost.megabytes < megabytes)
