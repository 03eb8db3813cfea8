"""A released commit as a peer. It is built on first use, and runs in a process of its own."""

import os
import pickle
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.graphs import CACHE

COMMIT = os.environ.get("GFNN_BENCHMARK_COMMIT", "cb1d7cf")
RELEASE = f"release {COMMIT}"
REPOSITORY = Path(__file__).parent.parent

SERVER = """
import pickle, sys
import numpy as np
import gfnn_fast as gf
from gfnn_fast import filters

assert gf.__file__.startswith(sys.argv[1]), "the working tree was imported, not the release"
matrix, given = pickle.load(sys.stdin.buffer)
graph = gf.Graph.from_scipy(matrix)
exec(sys.argv[2])
for expression in sys.stdin.buffer:
    pickle.dump(eval(expression), sys.stdout.buffer)
    sys.stdout.flush()
"""


def installed(commit=COMMIT):
    """The folder that holds the commit's package."""
    folder = CACHE / f"release-{commit}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as source:
            archive = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
            subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
            options = "--quiet", "--no-deps", "--no-build-isolation", "--target", folder
            subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return folder


@contextmanager
def released(graph, setup, given=None, commit=COMMIT):
    """Gives a function that evaluates an expression there, after `setup` has run.

    Both can use `graph` and `given`.
    """
    folder = installed(commit)
    # Without the site module, the hook of an editable install cannot redirect the import.
    command = [sys.executable, "-S", "-P", "-c", SERVER, folder, setup]
    paths = {"PYTHONPATH": os.pathsep.join([str(folder), sysconfig.get_path("platlib")])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | paths, **pipes) as server:
        pickle.dump((graph.to_scipy(), given), server.stdin)

        def evaluate(expression):
            server.stdin.write(f"{expression}\n".encode())
            server.stdin.flush()
            return pickle.load(server.stdout)

        evaluate("None")  # The answer comes once the setup is over.
        yield evaluate
