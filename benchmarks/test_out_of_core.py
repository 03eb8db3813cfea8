"""Ten times Reddit, from disk to disk under a memory bound. Needs 18 GB of disk."""

import numpy as np
import pytest

import gfnn_fast as gf
from benchmarks.graphs import standin_path
from benchmarks.memory import footprint

COLUMNS = 602
JOB = """
import logging, sys, time, numpy as np, gfnn_fast as gf
logging.basicConfig(level="INFO", format="%(message)s", stream=sys.stdout)
graph, x = gf.Graph.open({graph!r}), np.load({x!r}, mmap_mode="r")
start = time.perf_counter()
gf.propagate(graph, x, gf.filters.low_pass(2), out={out!r}, memory={memory!r})
print(time.perf_counter() - start)
"""


def two_hops_at(graph, x, node):
    def around(node):
        return np.append(graph.indices[graph.indptr[node] : graph.indptr[node + 1]], node)

    return np.mean(
        [x[around(near)].mean(axis=0, dtype=np.float64) for near in around(node)], axis=0
    )


@pytest.mark.parametrize(("name", "memory"), [("reddit-paper", 3e8), ("reddit-x10", 3e9)])
def test_disk_to_disk(name, memory, tmp_path, note):
    paths = {"graph": standin_path(name), "x": tmp_path / "x.npy", "out": tmp_path / "h.npy"}
    graph, rng = gf.Graph.open(paths["graph"]), np.random.default_rng(0)
    x = np.lib.format.open_memmap(paths["x"], "w+", np.float32, (graph.num_nodes, COLUMNS))
    rng.random(dtype=np.float32, out=x)
    x.flush()
    used = footprint(JOB.format(**{key: str(path) for key, path in paths.items()}, memory=memory))
    traffic, last_line = used.output.strip().splitlines()
    seconds = float(last_line)
    result = np.load(paths["out"], mmap_mode="r")
    for node in [*rng.integers(graph.num_nodes, size=20), graph.num_nodes - 1]:
        np.testing.assert_allclose(result[node], two_hops_at(graph, x, node), rtol=1e-5)
    paths["x"].unlink()
    paths["out"].unlink()
    note(
        f"{name} from disk to disk, bound {memory / 1e9:g} GB",
        f"{seconds:.1f} s, {seconds / graph.num_edges / COLUMNS * 1e9:.2f} ns an edge and column, "
        f"{used.anonymous / 1e9:.2f} GB anonymous; {traffic}",
    )
    assert used.anonymous < memory
