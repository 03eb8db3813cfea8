"""python -m benchmarks.paper EXPERIMENT... [--quick] [--data FOLDER] [--out FOLDER]"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.paper import (
    circles,
    collapse,
    components,
    denoising,
    gaps,
    high_frequency,
    noise,
    page,
    rayleigh,
    self_loops,
    table1,
)
from benchmarks.paper.study import Study

# Name: what measures it, and the module whose `tables` and `draw` present it.
EXPERIMENTS = {
    "table1": (table1.run, table1),
    "figure1": (components.figure1, components),
    "figure3": (components.figure3, components),
    "figure4": (rayleigh.run, rayleigh),
    "figure5": (noise.run, noise),
    "figure6": (high_frequency.run, high_frequency),
    "figure7": (circles.run, circles),
    "figure9": (collapse.run, collapse),
    "theorem3": (self_loops.run, self_loops),
    "lemma5": (denoising.run, denoising),
    "theorem7": (gaps.run, gaps),
}
SAME = {"figure8": "figure9", "theorem8": "theorem7"}


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description="See docs/paper.md.")
    add = parser.add_argument
    add("experiments", nargs="+", choices=[*EXPERIMENTS, *SAME, "all"])
    add("--data", type=Path, default=os.environ.get("GFNN_TEST_DATA") or None, metavar="FOLDER")
    add("--out", type=Path, default=Path("results/paper"), metavar="FOLDER")
    add("--quick", action="store_true", help="a short trial on toy data, written to OUT/quick")
    add("--stored", action="store_true", help="measure nothing; present what OUT holds")
    add("--page", action="store_true", help="copy the tables and plots in OUT into docs/paper.md")
    options = parser.parse_args(argv)
    if options.quick and (options.page or options.stored):
        parser.error("--page and --stored present full runs; leave out --quick")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder; name the data sets' folder with --data")
    return options


def conduct(study: Study, measure: bool) -> None:
    run, module = EXPERIMENTS[study.name]
    study.out.mkdir(parents=True, exist_ok=True)
    if not study.quick:
        study.resume()
    if measure:
        run(study)
    if not study.records:
        raise ValueError(f"{study.out} holds no results of {study.name}; run it without --stored")
    tables = module.tables(study)
    study.write(".md", tables)
    module.draw(study).savefig(study.path(".png"), dpi=85)
    print(f"## {study.name}\n\n{tables}\n", flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    options = parse(argv)
    names = EXPERIMENTS if "all" in options.experiments else options.experiments
    out, status = options.out / "quick" if options.quick else options.out, 0
    for name in dict.fromkeys(SAME.get(name, name) for name in names):
        try:
            conduct(Study(name, out, options.data, options.quick), not options.stored)
        except (ValueError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            status = 1
    if options.page:
        page.refresh(out)
    return status


if __name__ == "__main__":
    import torch

    # Weight decay drives unused weights to subnormal numbers, on which some processors crawl.
    torch.set_flush_denormal(True)
    sys.exit(main())
