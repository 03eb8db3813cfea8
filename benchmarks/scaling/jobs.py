"""One job for one library, timed in a process of its own, on Linux."""

import functools
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import scipy.sparse as sp
import torch
from scipy.sparse.linalg import eigsh
from threadpoolctl import threadpool_limits

import gfnn_fast as gf
from benchmarks import peers
from gfnn_fast import eigenpairs, filters

OURS = "ours"
TOL = 1e-6
ROUNDS, ENOUGH_SECONDS = 5, 1.0


@dataclass(frozen=True)
class Job:
    """The `k` lowest eigenpairs, or without a `k`, `hops` of low-pass on `width` columns."""

    graph: Path
    threads: int
    width: int = 64
    hops: int = 2
    k: int = 0

    @property
    def sides(self) -> list[str]:
        return [OURS, "eigsh" if self.k else "torch mm"]

    @property
    def matrix(self) -> Path:
        return self.graph.with_suffix(".npz")

    def hand_over(self, graph: gf.Graph) -> None:
        """Save each side's input in its own form, so that neither is charged for a conversion."""
        graph.save(self.graph)
        dtype = np.float64 if self.k else np.float32
        matrix = peers.propagation_matrix(graph.to_scipy(), dtype, symmetric=bool(self.k))
        sp.save_npz(self.matrix, matrix, compressed=False)


def measure(job: Job, side: str) -> dict[str, Any]:
    """Median warm seconds, peak megabytes beyond the imports, and a `digest` of the result."""
    # Each process is forked from one that has imported everything and computed nothing.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_measure, job, side).result()


def _measure(job: Job, side: str) -> dict[str, Any]:
    torch.set_num_threads(job.threads)
    threadpool_limits(job.threads)
    imports = psutil.Process().memory_info().rss
    work = (_solver if job.k else _filter)(job, side)
    time.sleep(peers.SETTLE_SECONDS)  # Setting their number has woken BLAS's threads.
    if not job.k:
        work()
    seconds: list[float] = []
    while len(seconds) < ROUNDS and sum(seconds) < ENOUGH_SECONDS:
        start = time.perf_counter()
        digest = work()
        seconds.append(time.perf_counter() - start)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "seconds": statistics.median(seconds),
        "megabytes": (peak - imports) / 1e6,
        "digest": digest.tolist(),
    }


def _filter(job: Job, side: str) -> Callable[[], Any]:
    if side == OURS:
        graph, low_pass = gf.Graph.open(job.graph), filters.low_pass(job.hops)
        hops = functools.partial(gf.propagate, graph, filters=low_pass, threads=job.threads)
        nodes = graph.num_nodes
    else:
        matrix = sp.load_npz(job.matrix)
        hops, nodes = peers.hopper(side, matrix, job.width, job.hops), matrix.shape[0]
    x = np.random.default_rng(0).standard_normal((nodes, job.width), np.float32)
    sample = np.linspace(0, x.size - 1, 64).astype(np.int64)
    return lambda: np.take(hops(x), sample)


def _solver(job: Job, side: str) -> Callable[[], Any]:
    if side == OURS:
        graph = gf.Graph.open(job.graph)
        return lambda: eigenpairs(graph, job.k, norm="sym", tol=TOL, threads=job.threads).values
    matrix = sp.load_npz(job.matrix)
    start = np.random.default_rng(0).normal(size=matrix.shape[0])
    return lambda: np.sort(1 - eigsh(matrix, job.k, which="LA", tol=TOL, v0=start)[0])
