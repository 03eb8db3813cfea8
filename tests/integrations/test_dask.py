"""A real scheduler and two worker processes, on loopback."""

import copy
import os
import pickle
import signal
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
import zarr
from distributed import Client, LocalCluster

import gfnn_fast as gf
from gfnn_fast.cli import main
from gfnn_fast.integrations.dask import by_columns, read_zarr, write_zarr
from tests.oracles import directed_laplacian, exact_filter, random_graph

BANK = [gf.filters.low_pass(2), gf.filters.high_pass(1)]
GRAPH = random_graph(200, 900, 0, weighted=True)
X = np.random.default_rng(0).normal(size=(200, 100))
EXPECTED = np.array([exact_filter(GRAPH, X, each) for each in BANK])


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("chunks", [(-1, 30), (70, 11), (50, -1)])
def test_any_chunking_gives_the_local_result(chunks):
    x = da.from_array(X, chunks)
    lazy = gf.propagate(GRAPH, x, BANK, rows=[4, 1])
    np.testing.assert_allclose(da.stack(lazy).compute(), EXPECTED[:, [4, 1]], atol=1e-12)
    vector = gf.propagate(GRAPH, x[:, 9], BANK[0])
    np.testing.assert_allclose(vector.compute(), EXPECTED[0, :, 9], atol=1e-12)


def test_errors_come_early_or_name_the_cell():
    x = da.from_array(np.where(X[5, 77] == X, np.nan, X), (-1, 30))
    with pytest.raises(ValueError, match="needs the norm"):
        gf.propagate(GRAPH, x, BANK, "none")
    lazy = gf.propagate(GRAPH, x, BANK[0])
    with pytest.raises(ValueError, match="row 5, column 77"):
        lazy.compute()


def test_each_worker_receives_the_graph_at_most_once(client):
    lazy = gf.propagate(GRAPH, da.from_array(X, (-1, 2)), BANK)
    np.testing.assert_allclose(client.compute(da.stack(lazy)).result(), EXPECTED, atol=1e-12)
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    keys = [key for log in logs.values() for entry in log for key in entry["keys"]]
    assert sum("Request" in str(key) for key in keys) <= 1
    assert sum("Request" in str(key) for key in lazy[0].dask) == 1


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    def kill_once(block, block_id):
        if block_id == (0, 12) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    x = da.from_array(X, (-1, 4)).map_blocks(kill_once, meta=X[:0, :0])
    paths = [tmp_path / "low.zarr", tmp_path / "high.zarr"]
    write_zarr(gf.propagate(GRAPH, x, BANK), paths, client.scheduler.address)
    assert (tmp_path / "killed").exists()
    np.testing.assert_allclose([zarr.load(path) for path in paths], EXPECTED, atol=1e-12)


@pytest.mark.parametrize("features", ["x.zarr", "x.npy"])
@pytest.mark.parametrize("remote", [False, True])
def test_the_command_reads_and_writes_zarr(client, tmp_path, monkeypatch, capsys, features, remote):
    monkeypatch.chdir(tmp_path)
    GRAPH.save("g.graph")
    np.save("x.npy", X)
    zarr.create_array("x.zarr", data=X, chunks=(64, 16))
    zarr.create_array("h.zarr", data=np.ones(3))
    command = ["propagate", "g.graph", "--features", features, "-o", "h.zarr"]
    assert main(command + ["--scheduler", client.scheduler.address] * remote) == 0
    assert capsys.readouterr().out == "h.zarr: low:2, 200 x 100 float64\n"
    np.testing.assert_allclose(read_zarr("h.zarr").compute(), EXPECTED[0], atol=1e-12)


def test_a_failure_or_a_foreign_folder_loses_nothing(tmp_path):
    zarr.create_array(tmp_path / "h.zarr", data=np.ones(3))
    zarr.create_group(tmp_path / "group.zarr")
    (tmp_path / "notes").mkdir()
    lazy = gf.propagate(GRAPH, da.from_array(X * np.inf, (-1, 30)), BANK[:1])
    for name, message in ("h.zarr", "finite"), ("notes", "no Zarr array"), ("group.zarr", "group"):
        with pytest.raises((ValueError, OSError), match=message):
            write_zarr(lazy, [tmp_path / name])
    assert zarr.load(tmp_path / "h.zarr").tolist() == [1, 1, 1]
    assert len(list(tmp_path.iterdir())) == 3


def test_mapped_features_stay_on_disk(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((5000, 200)))
    tracemalloc.start()
    lazy = by_columns(np.load(tmp_path / "x.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < lazy.nbytes / 4
    assert lazy.sum().compute() == 5000 * 200


def test_sparse_features_split_by_columns():
    lazy = gf.propagate(GRAPH, by_columns(sp.csr_array(X)), BANK[0])
    np.testing.assert_allclose(lazy.compute(), EXPECTED[0], atol=1e-12)


def test_the_command_keeps_its_input_store(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    GRAPH.save("g.graph")
    zarr.create_array("x.zarr", data=X)
    assert main(["propagate", "g.graph", "--features", "x.zarr", "-o", "./x.zarr"]) == 1
    assert "is an input" in capsys.readouterr().err
    np.testing.assert_array_equal(zarr.load("x.zarr"), X)


def test_unwritable_results_name_the_cause(tmp_path):
    x = da.from_array(X)
    for arrays in x, [x[:, 0]]:
        with pytest.raises(ValueError, match="list of matrices"):
            write_zarr(arrays, [tmp_path / "h.zarr"])
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        write_zarr([x], [tmp_path / "absent" / "h.zarr"])


def opened_directed(path, edges):
    ends = np.random.default_rng(0).integers(0, 200, (2, edges))
    gf.Graph.from_edges(*ends, num_nodes=200, directed=True, merge="sum").save(path)
    return gf.Graph.open(path)


def test_workers_map_a_graph_file_and_one_may_die(client, tmp_path):
    def kill_once(block, block_id):
        if block_id == (0, 12) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    graph = opened_directed(tmp_path / "g.graph", 100_000).reverse()
    x = da.from_array(X, (-1, 4)).map_blocks(kill_once, meta=X[:0, :0])
    lazy = gf.propagate(graph, x, BANK[0], dtype=np.float16)
    (request,) = (task for key, task in lazy.dask.items() if "Request" in str(key))
    assert len(pickle.dumps(request)) < 2000 < graph.indices.size
    result = client.compute(lazy).result()
    assert (tmp_path / "killed").exists()
    step = np.eye(200) - directed_laplacian(graph.to_scipy()).toarray()
    np.testing.assert_allclose(result, step @ step @ X, rtol=2**-11, atol=2**-24)
    assert result.dtype == lazy.dtype == np.float16


def test_a_worker_never_filters_with_another_file(client, tmp_path):
    graph, x = opened_directed(tmp_path / "g.graph", 900), da.from_array(X, (-1, 50))
    expected, early = gf.propagate(graph, X, BANK[0]), gf.propagate(graph, x, BANK[0])
    copied = gf.propagate(copy.copy(graph), x, BANK[0])
    opened_directed(tmp_path / "g.graph", 901)
    with pytest.raises(OSError, match="all workers see it"):
        client.compute(early).result()
    for lazy in copied, gf.propagate(graph, x, BANK[0]):  # These two are sent whole.
        np.testing.assert_allclose(client.compute(lazy).result(), expected, atol=1e-12)


def test_a_store_follows_the_umask_while_workers_write_it_and_after(tmp_path):
    def modes():
        return {(one.is_dir(), one.stat().st_mode & 0o777) for one in tmp_path.rglob("*")}

    def block():
        assert modes() == {(True, 0o775), (False, 0o664)}
        return np.ones((2, 2))

    before = os.umask(0o002)
    try:
        write_zarr([da.from_delayed(dask.delayed(block)(), (2, 2), float)], [tmp_path / "h.zarr"])
    finally:
        os.umask(before)
    assert modes() == {(True, 0o775), (False, 0o664)}


@pytest.mark.parametrize("remote", [False, True])
def test_writing_reports_its_progress(client, tmp_path, remote):
    x, fractions = da.ones((40, 8), chunks=(40, 2)), []
    scheduler = client.scheduler.address if remote else None
    with dask.config.set(scheduler="threads"):
        write_zarr([x], [tmp_path / "x.zarr"], scheduler, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < fractions[-1] == pytest.approx(1)
    assert np.array_equal(zarr.open_array(tmp_path / "x.zarr")[:], np.ones((40, 8)))
