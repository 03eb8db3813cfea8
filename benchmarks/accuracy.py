"""Print the accuracy table of docs/learning.md, and exit with 1 if a floor is missed.

    python -m benchmarks.accuracy [--models auto gcn] [--data cora texas] [--runs 10]

A published data set is read from the folder that GFNN_TEST_DATA names, and left out if absent.
"""

import argparse
import os
import sys
from pathlib import Path

import gfnn_fast as gf
from gfnn_fast.learning import MODELS, evaluate

# Name: the file or folder (None for a generator), the score, and each model's floor in percent.
DATA = {
    "cora": ("cora", "accuracy", {"auto": 83.5, "gfnn-low": 81.5, "gcn": 81, "sgc": 80.5}),
    "citeseer": ("citeseer", "accuracy", {"auto": 72, "gfnn-low": 69.5}),
    "texas": ("heterophilous/texas.npz", "accuracy", {"auto": 82}),
    "wisconsin": ("heterophilous/wisconsin.npz", "accuracy", {"auto": 84}),
    "actor": ("heterophilous/actor.npz", "accuracy", {"auto": 35}),
    "chameleon_filtered": ("heterophilous/chameleon_filtered.npz", "accuracy", {"auto": 43.5}),
    "minesweeper": ("heterophilous/minesweeper.npz", "roc_auc", {"auto": 96}),
    "tolokers": ("heterophilous/tolokers.npz", "roc_auc", {"auto": 84}),
    "airports": ("airports", "accuracy", {"auto": 70}),
    "vote_margin": ("counties", "r2", {"auto": 68}),
    "unemployment": ("counties", "r2", {"auto": 66}),
    "humloc": ("humloc", "micro_f1", {}),
    "ba-high": (None, "accuracy", {"auto": 97, "gfnn": 90}),
    "two-circles": (None, "accuracy", {}),
}


def row(name: str, data: gf.Dataset, models: list[str], runs: int) -> tuple[list[str], bool]:
    """The table's cells for one data set, and whether every floor holds."""
    _, score, floors = DATA[name]
    cells, held, majority = [], True, float("nan")
    for model in models:
        if model != "auto" and not data.num_features:
            cells.append("")
            continue
        result = evaluate(data, model, runs=runs)
        majority = 100 * result.summary("majority")[score]["mean"]
        mean, spread = (100 * result.summary()[score][key] for key in ("mean", "std"))
        missed = mean < floors.get(model, 0)
        cells.append(f"{mean:.1f} ± {spread:.1f}" + f" (floor {floors.get(model)})" * missed)
        held &= not missed
    return [name, score, f"{majority:.1f}", *cells], held


def main() -> int:
    parser = argparse.ArgumentParser(description="Test scores of the models, as a Markdown table.")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    header = ["Data", "Score", "Majority", *options.models]
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    folder, all_held = Path(os.environ.get("GFNN_TEST_DATA", "")), True
    for name in options.data:
        path = DATA[name][0]
        if path and not (folder / path).exists():
            print(f"{name} is left out: GFNN_TEST_DATA holds no {path}", file=sys.stderr)
            continue
        # The counties have several columns to predict, and a row is named after one of them.
        data = gf.load_dataset(
            folder / path if path else name, label=name if path == "counties" else None
        )
        cells, held = row(name, data, options.models, options.runs)
        print(f"| {' | '.join(cells)} |", flush=True)
        all_held &= held
    return int(not all_held)


if __name__ == "__main__":
    sys.exit(main())
