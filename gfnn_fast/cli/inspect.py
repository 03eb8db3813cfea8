"""`gfnn inspect`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from gfnn_fast._support.files import atomic_path
from gfnn_fast.cli.options import Source, load_data, reads_data
from gfnn_fast.cli.outputs import check_output


@reads_data
def inspect(
    source: Source,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write an HTML report with plots."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    split: Annotated[
        int, typer.Option(help="The split whose training and validation labels are read.")
    ] = 0,
    gamma: Annotated[float, typer.Option(help="Weight of the added self-loops.")] = 1.0,
    seed: Annotated[int, typer.Option(help="Seed of all sampling.")] = 0,
    threads: Annotated[int | None, typer.Option(help="By default, all cores.")] = None,
) -> None:
    """Say which filter the data needs, with how many hops, and show the evidence."""
    from gfnn_fast.report.summary import inspect_data
    from gfnn_fast.report.text import render_text

    if output is not None:
        check_output(output, source)
        if output.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"the report is a web page, so {output} must end in .html")
    data = load_data(source, need_labels=False, need_features=False)
    found, summary = inspect_data(
        data, split, gamma=gamma, seed=seed, threads=threads, progress=sys.stderr.isatty()
    )
    print(json.dumps(summary, indent=2, allow_nan=False) if as_json else render_text(summary))
    if output is not None:
        from gfnn_fast.report.page import render_page

        with atomic_path(output) as temporary:
            temporary.write_text(render_page(summary, found), "utf-8", errors="replace")
        print(f"The report is in {output}", file=sys.stderr)
