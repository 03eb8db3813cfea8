"""`gfnn train`: train a model, score it and save it."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gfnn_fast._support.resources import thread_count
from gfnn_fast._support.text import counted, printable
from gfnn_fast.cli.memory import Bound, MemoryOption
from gfnn_fast.cli.options import (
    DeviceOption,
    Source,
    ThreadsOption,
    load_data,
    reads_data,
    takes_hyperparameters,
)
from gfnn_fast.cli.outputs import check_output
from gfnn_fast.learning.settings import MODELS, ModelName

if TYPE_CHECKING:
    from gfnn_fast.data import Dataset
    from gfnn_fast.learning import Evaluation

_MODELS = "One of " + ", ".join(MODELS) + "."
_TITLES = {
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "f1": "F1",
    "micro_f1": "micro-F1",
    "r2": "R2",
    "rmse": "RMSE",
    "mae": "mean abs. error",
}
_MOST_RELATIONS = 5
_PLAIN_NUMBERS = ("r2", "rmse", "mae")  # The other scores are shown in percent.


@reads_data
@takes_hyperparameters
def train(
    source: Source,
    hyperparameters: dict[str, Any],
    model: Annotated[ModelName, typer.Option(metavar="NAME", help=_MODELS)] = "auto",
    runs: Annotated[int, typer.Option(help="Each run has the next seed and the next split.")] = 1,
    seed: Annotated[int, typer.Option(metavar="S", help="The first run's seed.")] = 0,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the run that validates best.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    use_labels: Annotated[
        bool, typer.Option(help="Let auto and quick spread the known labels over the graph.")
    ] = True,
    device: DeviceOption = "cpu",
    memory: MemoryOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Train a model of the nodes' classes or values, and report its validation and test scores."""
    if save is not None:
        check_output(save, source)

    # These take seconds to load, so they follow the checks.
    import torch

    from gfnn_fast.learning import NodeClassifier, evaluate
    from gfnn_fast.learning.named import least_bytes

    options: dict[str, Any] = {"use_labels": use_labels, "device": device, "memory": memory}
    options |= hyperparameters
    NodeClassifier(model, seed=seed, **options).check()  # It need not wait for the data.
    torch.set_num_threads(thread_count(threads))
    bound = Bound(memory)
    data = load_data(source, need_features=False, bound=bound)
    with bound.step(least_bytes(model, data, hyperparameters)) as working:
        options["memory"] = working
        result = evaluate(data, model, runs=runs, seed=seed, progress=True, **options)
    if save is not None:
        result.best.save(save)
        print(f"Saved the run with seed {result.best.seed} to {save}", file=sys.stderr)
    print(json.dumps(_as_json(data, result), indent=2) if as_json else _as_table(data, result))


def _chosen(result: "Evaluation") -> dict[str, float]:
    """Each candidate's mean weight over the runs, largest first."""
    total: Counter[str] = Counter()
    for run in result.runs:
        total.update(run.report["chosen"])
    return {name: weight / len(result.runs) for name, weight in total.most_common()}


def _as_json(data: "Dataset", result: "Evaluation") -> dict[str, Any]:
    return {
        "data": data.name,
        "synthetic": data.synthetic,
        "reading": data.reading and data.reading.to_dict(),
        "model": result.best.model,
        "task": data.task,
        "chosen": _chosen(result),
        "relations": result.best.report["relations"],
        "threshold": result.best.report["threshold"],
        **{part: result.summary(part) for part in ("test", "val", "majority")},
        "runs": [asdict(run) for run in result.runs],
    }


def _as_table(data: "Dataset", result: "Evaluation") -> str:
    count, chosen = len(result.runs), _chosen(result)
    seconds = sum(run.seconds for run in result.runs) / count
    lines = [
        f"{result.best.model} on {data.name}{' (synthetic data)' * data.synthetic}: "
        f"{counted(count, 'run')}, {seconds:.1f} s a run"
    ]
    if list(chosen) != [result.best.model]:
        lines.append("chose " + ", ".join(f"{name} {share:.0%}" for name, share in chosen.items()))
    if relations := result.best.report["relations"]:
        best = [f"{name} {effect:.2g}" for name, effect in relations.items()][:_MOST_RELATIONS]
        lines.append(f"relations by their effect: {', '.join(best)}")
    if (threshold := result.best.report["threshold"]) is not None:
        name = result.best.report["positive_class"]
        rare = "all classes but one are" if name is None else f"{name!r} is"
        lines.append(f"{rare} rare, so a node is flagged from a probability of {threshold:.3g}")
    lines = list(map(printable, lines))  # They name the user's relations.
    parts = [result.summary(part) for part in ("val", "test", "majority")]
    if not any(parts):
        return "\n".join([*lines, "no validation or test nodes to score"])
    objective = result.best.objective
    lines.append(f"{'':18}{'validation':>15}{'test':>15}{objective.baseline_name:>15}")
    for name, title in ({"accuracy": objective.accuracy_title} | _TITLES).items():
        if any(name in part for part in parts):
            cells = (_cell(name, part.get(name), spread=count > 1) for part in parts)
            lines.append(f"{title:18}" + "".join(f"{cell:>15}" for cell in cells))
    return "\n".join(lines)


def _cell(name: str, score: dict[str, float] | None, spread: bool) -> str:
    if score is None:
        return "-"
    if name in _PLAIN_NUMBERS:
        mean, std = (_plain(score[part], name) for part in ("mean", "std"))
        return f" {mean} +/- {std}" if spread else f" {mean}"
    return f"{score['mean']:.1%}" + f" +/- {100 * score['std']:.1f}" * spread


def _plain(value: float, name: str) -> str:
    """R2 has a fixed scale. An error is in the labels' units, and gets four digits."""
    if name == "r2":
        return f"{value:z.3f}"
    return f"{value:,.0f}" if 1e3 <= value < 1e9 else f"{value:.4g}"
