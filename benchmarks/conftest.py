"""Races against peers in one run, and a closing table of their ratios."""

import statistics
import time

import pytest
from rich.console import Console
from rich.table import Table

RESULTS = []
# OpenMP threads spin for 0.2 s after a peer's call, and would slow whoever runs next.
SETTLE_SECONDS = 0.25
LONG_SECONDS = 3
ALLOWANCE_SECONDS = 20


def timed(function):
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


@pytest.fixture
def race(benchmark):
    """Time `ours` between rounds of the peers, and fail if the ratio of medians is under `floor`.

    Every side is warmed up and checked first. A warm-up of several seconds counts as a round, and
    of such peers only the fastest runs again, within its allowance. Returns the fastest's name.
    """

    def run(name, ours, peers, *, check, floor, rounds=5):
        result, warm_up = ours(), {}
        for peer, function in peers.items():
            warm_up[peer], theirs = timed(function)
            check(result, theirs)
            del theirs
        del result
        seconds = {peer: [first] * (first > LONG_SECONDS) for peer, first in warm_up.items()}
        fastest = min(warm_up, key=warm_up.get)

        def time_peers():
            for peer, function in peers.items():
                in_race = warm_up[peer] <= LONG_SECONDS or peer == fastest
                if in_race and sum(seconds[peer]) < ALLOWANCE_SECONDS:
                    seconds[peer].append(timed(function)[0])
            time.sleep(SETTLE_SECONDS)

        benchmark.pedantic(lambda: ours() is None, setup=time_peers, rounds=rounds)
        mine = benchmark.stats.stats.median
        medians = {peer: statistics.median(times) for peer, times in seconds.items()}
        ratio = min(medians.values()) / mine
        benchmark.extra_info.update(peers=medians, ratio=ratio, floor=floor)
        others = ", ".join(f"{peer} {median:.3g}" for peer, median in medians.items())
        RESULTS.append((name, f"{mine:.3g}", others, f"{ratio:.2f}", str(floor)))
        assert ratio >= floor, f"{name}: {ratio:.2f} times the fastest peer; the floor is {floor}"
        return min(medians, key=medians.get)

    return run


def pytest_terminal_summary(terminalreporter):
    if RESULTS:
        table = Table("Job", "Ours (s)", "Peers (s)", "Speed-up", "Floor", box=None)
        for row in RESULTS:
            table.add_row(*row)
        Console(file=terminalreporter._tw._file, width=160, markup=False).print(table)
