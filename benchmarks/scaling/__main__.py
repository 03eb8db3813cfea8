"""python -m benchmarks.scaling [--axes AXIS...] [--quick] [--data FOLDER] [--out FOLDER]

Every run measures anew, since a timing that outlives a change to the code misleads.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.paper.study import Record, Study
from benchmarks.scaling import jobs, report, sweeps


def compare(study: Study, job: jobs.Job, **key: object) -> None:
    """Measure every side of one job, and note whether its result is ours."""
    digests = {}

    def measure(side: str, **_: object) -> Record:
        result = jobs.measure(job, side)
        digests[side] = np.array(result.pop("digest"))
        error = np.linalg.norm(digests[side] - digests[jobs.OURS])
        return result | {"agrees": bool(error <= 1e-4 * np.linalg.norm(digests[side]))}

    for side in job.sides:
        study.measure(measure, **key, side=side)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description="Time and memory.")
    add = parser.add_argument
    add("--axes", nargs="+", choices=sweeps.AXES, default=sweeps.AXES)
    add("--data", type=Path, default=os.environ.get("GFNN_TEST_DATA") or None, metavar="FOLDER")
    add("--out", type=Path, default=Path("results/scaling"), metavar="FOLDER")
    add("--quick", action="store_true", help="a short trial on a toy graph, written to OUT/quick")
    options = parser.parse_args(argv)
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder; name the data sets' folder with --data")
    out = options.out / "quick" if options.quick else options.out
    out.mkdir(parents=True, exist_ok=True)
    study = Study("scaling", out, options.data, options.quick)
    with tempfile.TemporaryDirectory() as folder:
        for graph in sweeps.graph_names(study):
            for axis in options.axes:
                for value, job in sweeps.sweep(study, graph, axis, Path(folder)):
                    compare(study, job, graph=graph, axis=axis, value=value)
    table = report.table(study)
    study.write(".md", table)
    report.draw(study).savefig(study.path(".png"), dpi=85)
    print(table)
    return int(not all(study.values("agrees")))


if __name__ == "__main__":
    sys.exit(main())
