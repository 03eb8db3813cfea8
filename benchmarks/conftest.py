"""Races against peers in one run, and the closing tables of all figures."""

import statistics
import time

import pytest
from rich.console import Console
from rich.table import Table

from benchmarks.peers import SETTLE_SECONDS

RACES, FIGURES = [], []
# What a warm-up saves is lost in a run of this length, so such a first run counts as a round.
LONG_SECONDS = 8
ALLOWANCE_SECONDS = 16


def timed(function):
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def medians(functions, rounds):
    """The median seconds of each function, from interleaved rounds with no pause."""
    seconds = {key: [] for key in functions}
    for _ in range(rounds):
        for key, function in functions.items():
            start = time.perf_counter()
            function()
            seconds[key].append(time.perf_counter() - start)
    return {key: statistics.median(times) for key, times in seconds.items()}


@pytest.fixture
def race(benchmark):
    """Time `ours` between rounds of the peers, and fail if a ratio of medians is under its floor.

    `floor` holds against the fastest peer. `floors` maps a peer's name, or a tuple of names of
    which the fastest counts, to a floor of its own. Every side is warmed up and checked first, and
    a peer then runs until its allowance is spent. Returns the peers' median seconds.
    """

    def run(name, ours, peers, *, check, floor=None, floors=None, rounds=5):
        result, seconds = ours(), {}
        for peer, function in peers.items():
            warm_up, theirs = timed(function)
            seconds[peer] = [warm_up] if warm_up > LONG_SECONDS else []
            check(result, theirs)
            del theirs
        del result

        def time_peers():
            for peer, function in peers.items():
                spent = sum(seconds[peer])
                if not spent or spent + seconds[peer][-1] < ALLOWANCE_SECONDS:
                    seconds[peer].append(timed(function)[0])
            time.sleep(SETTLE_SECONDS)

        benchmark.pedantic(lambda: ours() is None, setup=time_peers, rounds=rounds)
        theirs = {peer: statistics.median(times) for peer, times in seconds.items()}
        benchmark.extra_info.update(peers=theirs)
        every_floor = ({} if floor is None else {tuple(peers): floor}) | (floors or {})
        _judge(name, benchmark.stats.stats.median, theirs, every_floor)
        return theirs

    return run


def _judge(name, mine, theirs, floors):
    held_against = {peer: [] for peer in theirs}
    for names, floor in floors.items():
        rivals = [peer for peer in ([names] if isinstance(names, str) else names) if peer in theirs]
        if rivals:
            held_against[min(rivals, key=theirs.get)].append(floor)
        else:  # MKL does not exist for every processor.
            RACES.append((name, f"{mine:.3g}", str(names), "absent", "", f"{floor} NOT CHECKED"))
    misses = []
    for peer, seconds in theirs.items():
        ratio, floor = seconds / mine, max(held_against[peer], default=0)
        verdict = f"{floor or ''}{' MISSED' * (ratio < floor)}"
        RACES.append((name, f"{mine:.3g}", peer, f"{seconds:.3g}", f"{ratio:.2f}", verdict))
        if ratio < floor:
            misses.append(f"{ratio:.2f} times {peer}, where the floor is {floor}")
    assert not misses, f"{name}: {'; '.join(misses)}"


@pytest.fixture
def note():
    """Adds a figure that is no race to the closing table."""
    return lambda job, figure: FIGURES.append((job, figure))


def pytest_terminal_summary(terminalreporter):
    console = Console(file=terminalreporter._tw._file, width=180, markup=False)
    races = "Job", "Ours (s)", "Peer", "Peer (s)", "Speed-up", "Floor"
    for header, rows in (races, RACES), (("Job", "Figure"), FIGURES):
        if rows:
            table = Table(*header, box=None)
            for row in rows:
                table.add_row(*row)
            console.print(table)
