"""Overlapping calls leave BLAS with the threads that it had. No outer limit may hide a leak."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import threadpoolctl
import gfnn_fast as gf

graph = gf.Graph.from_edges(np.arange(2000), np.arange(2000) + 1)
gf.eigenpairs(graph, 1)

def counts():
    found = threadpoolctl.threadpool_info()
    return {each["num_threads"] for each in found if each["user_api"] == "blas"}

class Call:
    '''Waits inside Lanczos until `finish`, on a thread that lives on afterwards.'''

    def __init__(self):
        self.pool = ThreadPoolExecutor(1)
        self.inside, self.resume = threading.Event(), threading.Event()
        self.result = self.pool.submit(gf.eigenpairs, graph, 3, progress=self.pause)
        assert self.inside.wait(60)

    def pause(self, fraction):
        if not self.inside.is_set():
            self.inside.set()
            assert self.resume.wait(60)
            self.counts_inside = counts()

    def finish(self):
        self.resume.set()
        self.result.result()
        assert self.counts_inside == {1}

    def counts_after(self):
        return self.pool.submit(counts).result()

if counts() != {2}:
    print("skip")
    raise SystemExit
"""


def run(source):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(source)],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    if done.stdout == "skip\n":
        pytest.skip("BLAS does not have two threads here")
    assert done.returncode == 0, done.stderr


def test_calls_may_end_in_either_order():
    run("""
        for order in 1, -1:
            calls = [Call(), Call()]
            for call in calls[::order]:
                call.finish()
            assert counts() == calls[0].counts_after() == calls[1].counts_after() == {2}
        with threadpoolctl.threadpool_limits(1):
            assert counts() == {1}
    """)


def test_a_limit_for_each_thread():
    run("""
        from gfnn_fast._support import blas
        limits = threading.local()
        for library in blas._libraries().lib_controllers:
            kind = type(library)
            kind.get_num_threads = lambda self: vars(limits).get(self.filepath, 2)
            kind.set_num_threads = lambda self, count: vars(limits).update({self.filepath: count})
        first, second = Call(), Call()
        first.finish()
        second.finish()
        assert counts() == first.counts_after() == second.counts_after() == {2}
    """)


def test_a_child_forked_during_a_call_gets_its_threads_back():
    run("""
        call = Call()
        if os.fork() == 0:
            before = counts()
            gf.eigenpairs(graph, 3)
            os._exit(0 if before == counts() == {2} else 1)
        call.finish()
        assert os.wait()[1] == 0 and counts() == {2}
    """)
