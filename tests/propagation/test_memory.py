"""Jobs under a memory bound, and the files that they write."""

import contextlib
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest

from gfnn_fast import Graph, NotEnoughMemoryError, filters, propagate
from gfnn_fast.propagation import budget, staging
from gfnn_fast.propagation.job import Job
from gfnn_fast.propagation.strip_file import StripFile
from tests.oracles import random_graph, relative_error, sparse_laplacian

BANK = [filters.low_pass(1), filters.high_pass(1)]
GRAPH = random_graph(2000, 9000, 0, weighted=True)
X = np.random.default_rng(0).normal(size=(2000, 301)).astype(np.float16).astype(np.float32)
HIGH = sparse_laplacian(GRAPH) @ X


def mapped(folder, x=X):
    np.save(folder / "x.npy", x)
    return np.load(folder / "x.npy", mmap_mode="r")


@pytest.mark.parametrize("memory", [None, "3MB", "300kB"])
@pytest.mark.parametrize("rows", [None, [5, 1999, 5], np.arange(2000) % 3 > 0])
@pytest.mark.parametrize("stored", [X, np.asfortranarray(X), X.astype("f2"), X.astype("f8")])
def test_every_route_gives_the_same_files(tmp_path, memory, rows, stored):
    paths = [tmp_path / "low.npy", str(tmp_path / "high")]
    low, _ = propagate(GRAPH, mapped(tmp_path, stored), BANK, rows=rows, out=paths, memory=memory)
    kept = slice(None) if rows is None else rows
    assert isinstance(low, np.memmap)
    assert relative_error(low, (X - HIGH)[kept]) < 1e-6
    assert relative_error(np.load(paths[1]), HIGH[kept]) < 1e-6
    assert {path.name for path in tmp_path.iterdir()} == {"x.npy", "low.npy", "high"}


@pytest.mark.parametrize("on_disk", [False, True])
def test_destinations_of_every_kind_in_one_call(tmp_path, on_disk):
    own_map = np.lib.format.open_memmap(tmp_path / "own.npy", "w+", X.dtype, X.shape)
    out = [None, np.empty_like(X), own_map, tmp_path / "h.npy"]
    x = mapped(tmp_path) if on_disk else X
    for result in propagate(GRAPH, x, BANK[1:] * 4, out=out, memory="1MB"):
        assert relative_error(result, HIGH) < 1e-6


@pytest.mark.parametrize(
    ("free", "room", "passes"), [(10**6, 10**9, 3), (10**9, 10**9, 10), (10**6, 3 * 10**6, 10)]
)
def test_features_are_copied_only_if_they_outgrow_the_cache_and_have_room(
    tmp_path, monkeypatch, caplog, free, room, passes
):
    usage = shutil.disk_usage(tmp_path)._replace(free=room)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    monkeypatch.setattr(staging, "available_memory", lambda: free)
    monkeypatch.setattr(staging, "ALWAYS_FREE", 0)
    copied, write_rows = [], StripFile.write_rows
    monkeypatch.setattr(
        StripFile, "write_rows", lambda *a: copied.append(len(a[2])) or write_rows(*a)
    )
    x = mapped(tmp_path, X.astype(np.float64)[:, :160])
    with caplog.at_level("INFO", "gfnn_fast"):
        high = propagate(GRAPH, x, BANK[1], dtype="f4", out=tmp_path / "h.npy", memory="1MB")
    assert relative_error(high, HIGH[:, :160]) < 1e-6
    assert sum(copied) == (len(x) if passes == 3 else 0)
    assert f"{passes * 2.56:g} MB of features, 3.84 MB of results" in caplog.text


def test_a_refusal_names_a_bound_that_works(tmp_path):
    job = {"graph": GRAPH, "x": mapped(tmp_path), "filters": BANK[1], "out": tmp_path / "h.npy"}
    with pytest.raises(NotEnoughMemoryError) as raised:
        propagate(**job, memory="1kB")
    assert not job["out"].exists()
    needed = re.search("at least (.*) of", str(raised.value))[1]
    assert relative_error(propagate(**job, memory=needed), HIGH) < 1e-6


@pytest.mark.parametrize("memory", [None, "1GB", "28MB"])
def test_free_memory_changes_no_bit(monkeypatch, memory):
    matrix = random_graph(40_000, 800_000, 0, weighted=True).to_scipy()
    x = np.random.default_rng(0).normal(size=(40_000, 40)).astype(np.float32)
    results, widths, run = set(), set(), Job.run
    monkeypatch.setattr(Job, "run", lambda *a, **k: widths.add(a[1].row_bytes) or run(*a, **k))
    for free in 1000, 36, 30, 25, 22, 20, 18, 12, 8:
        monkeypatch.setattr(budget, "available_memory", lambda free=free: free * 10**6)
        with contextlib.suppress(NotEnoughMemoryError):
            graph, out = Graph.from_scipy(matrix), np.empty_like(x)
            results.add(propagate(graph, x, filters.heat(0.1), out=out, memory=memory).tobytes())
    assert len(results) == 1
    assert len(widths) >= 2


STATUS = """
import re, sys, numpy as np, gfnn_fast as gf
def status(name):
    return 1024 * int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
"""
PEAK = """
nodes, degree, weighted, norm, memory, rows = eval(sys.argv[1])
rng = np.random.default_rng(0)
ends = rng.integers(0, nodes, (2, int(nodes * degree) // 2))
weights = rng.random(ends.shape[1]) if weighted else None
graph = gf.Graph.from_edges(*ends, weights, nodes, merge="max")
x = np.broadcast_to(np.float32(1), (nodes, 40))
out, rows = np.ones((rows or nodes, 40), np.float32), rows and np.arange(rows)
h = gf.filters.chebyshev([1, 2, 3])
gf.propagate(gf.Graph.from_edges([0], [1]), x[:2], h, memory=memory)  # Loads the code.
open("/proc/self/clear_refs", "w").write("5")  # Forgets the peak so far.
before = status("VmRSS")
gf.propagate(graph, x, h, norm, rows=rows, out=out, memory=memory, threads=2)
print(status("VmHWM") - before)
"""


PEAK_ALONG = """
import scipy.sparse as sp
memory, rows = eval(sys.argv[1])
ends = np.random.default_rng(0).integers(0, [[300_000], [100_000]], (2, 1_000_000))
graph = gf.Graph.from_scipy({("a", "to", "b"): sp.coo_array((np.ones(10**6), tuple(ends)))})
x, paths = np.broadcast_to(np.float32(1), (100_000, 70)), [list("bab"), list("babab")]
out, rows = list(np.ones((2, rows or len(x), 70), np.float32)), rows and np.arange(rows)
gf.propagate_along(graph, x[:, :0], paths)  # Sorts the relation, which then belongs to the graph.
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
gf.propagate_along(graph, x, paths, rows=rows, out=out, memory=memory, threads=2)
print(status("VmHWM") - before)
"""


def growth(*job, code=PEAK):
    # With this, freed memory goes back to the system, so a later allocation shows as growth.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}
    return int(
        subprocess.check_output([sys.executable, "-c", STATUS + code, repr(job)], env=environment)
    )


@pytest.mark.skipif(not psutil.LINUX, reason="reads the peak from /proc")
@pytest.mark.parametrize(
    ("nodes", "degree", "weighted", "norm", "bound"),
    [
        pytest.param(1_000_000, 4, False, "sym", 50e6, id="one column"),
        pytest.param(400_000, 10, True, "rw", 160e6, id="renumbered"),
        pytest.param(100_000, 100, False, "sym", 85e6, id="tiled"),
        pytest.param(100_000, 100, True, "rw", 60e6, id="no room for a plan"),
    ],
)
def test_the_process_grows_by_no_more_than_the_bound(nodes, degree, weighted, norm, bound):
    assert 0.5 * bound < growth(nodes, degree, weighted, norm, bound, None) <= bound


@pytest.mark.skipif(not psutil.LINUX, reason="reads the peak from /proc")
def test_a_few_rows_of_a_large_graph_take_nothing_of_its_size():
    assert growth(8_000_000, 0.2, False, "sym", 12e6, 40_000) <= 12e6


@pytest.mark.skipif(not psutil.LINUX, reason="reads the peak from /proc")
@pytest.mark.parametrize(("bound", "rows"), [(25e6, None), (150e6, None), (60e6, 100)])
def test_the_values_on_a_path_keep_to_the_bound(bound, rows):
    assert 0.3 * bound < growth(bound, rows, code=PEAK_ALONG) <= bound


def test_a_result_too_large_for_the_machine_is_refused(monkeypatch):
    monkeypatch.setattr(budget, "available_memory", lambda: 10**9)
    with pytest.raises(NotEnoughMemoryError, match=r"needs at least 8\.01 GB.*out=PATH"):
        propagate(GRAPH, np.broadcast_to(np.float32(1), (2000, 10**6)), BANK[0])


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_too_little_disk_is_refused(tmp_path, monkeypatch, memory):
    usage = shutil.disk_usage(tmp_path)._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(OSError, match="MB of disk"):
        propagate(GRAPH, X, BANK[0], out=tmp_path / "h.npy", memory=memory)


def test_a_failure_in_the_second_file_keeps_both_earlier_files(tmp_path, monkeypatch):
    paths, blocks, calls = [tmp_path / "a.npy", tmp_path / "b.npy"], StripFile.row_blocks, []

    def failing(self, height):
        calls.append(self)
        for block in blocks(self, height):
            yield block
            if len(calls) == 2:
                raise OSError("No space left on device")

    monkeypatch.setattr(StripFile, "row_blocks", failing)
    for path in paths:
        path.write_text("earlier")
    with pytest.raises(OSError, match="No space"):
        propagate(GRAPH, X, BANK, out=paths, memory="1MB")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 2
