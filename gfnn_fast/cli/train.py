"""`gfnn train`: train a node classifier, score it and save it."""

import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer

from gfnn_fast._engine.laplacian import Norm
from gfnn_fast._support.resources import thread_count
from gfnn_fast.cli.options import Source, load_data, reads_data
from gfnn_fast.cli.outputs import check_output
from gfnn_fast.cli.propagate import ThreadsOption

if TYPE_CHECKING:
    from gfnn_fast.data import Dataset
    from gfnn_fast.learning import Evaluation

ModelName = Literal["auto", "gfnn", "gfnn-low", "gfnn-high", "sgc", "gcn", "mlp", "logreg"]
_MODELS = "One of " + ", ".join(get_args(ModelName)) + "."
DeviceOption = Annotated[str, typer.Option(help="Where the networks run, such as cuda.")]
MemoryOption = Annotated[
    str | None, typer.Option(help="Filtered features beyond this, such as 4GB, go to disk.")
]

_TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "micro_f1": "micro-F1",
}


def _setting(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Hyperparameters (each model has its own)")


@reads_data
def train(
    source: Source,
    model: Annotated[ModelName, typer.Option(metavar="NAME", help=_MODELS)] = "auto",
    runs: Annotated[int, typer.Option(help="Run i takes seed S + i and the next split.")] = 1,
    seed: Annotated[int, typer.Option(metavar="S", help="The first run's seed.")] = 0,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the run that validates best.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    use_labels: Annotated[
        bool, typer.Option(help="Let auto keep the training labels and spread them.")
    ] = True,
    device: DeviceOption = "cpu",
    memory: MemoryOption = None,
    threads: ThreadsOption = None,
    filter: Annotated[str | None, _setting("Such as low:4 or ppr:0.1.")] = None,
    norm: Annotated[Norm | None, _setting("Normalisation of the Laplacian.")] = None,
    gamma: Annotated[float | None, _setting("Weight of the loop added to every node.")] = None,
    layers: Annotated[int | None, _setting("Linear maps in the network.")] = None,
    hidden: Annotated[int | None, _setting("Units in a hidden layer.")] = None,
    activation: Annotated[str | None, _setting("relu, prelu or gelu.")] = None,
    dropout: Annotated[float | None, _setting("Share of hidden units dropped.")] = None,
    input_dropout: Annotated[float | None, _setting("Share of features dropped.")] = None,
    learning_rate: Annotated[float | None, _setting("Adam's step size.")] = None,
    weight_decay: Annotated[float | None, _setting("Adam's L2 penalty.")] = None,
    epochs: Annotated[int | None, _setting("The most epochs.")] = None,
    patience: Annotated[int | None, _setting("Epochs to wait for better validation.")] = None,
    batch_size: Annotated[int | None, _setting("Training nodes in a step.")] = None,
) -> None:
    """Train a node classifier and report its validation and test scores."""
    import torch

    from gfnn_fast.learning import NodeClassifier, evaluate

    options: dict[str, Any] = {
        "use_labels": use_labels,
        "device": device,
        "memory": memory,
        "filter": filter,
        "norm": norm,
        "gamma": gamma,
        "layers": layers,
        "hidden": hidden,
        "activation": activation,
        "dropout": dropout,
        "input_dropout": input_dropout,
        "learning_rate": learning_rate,
        "weight_decay": weight_decay,
        "epochs": epochs,
        "patience": patience,
        "batch_size": batch_size,
    }
    NodeClassifier(model, seed=seed, **options)  # refuses a bad option before the data is read
    if save is not None:
        check_output(save, source)
    torch.set_num_threads(thread_count(threads))
    data = load_data(source)
    result = evaluate(data, model, runs=runs, seed=seed, progress=True, **options)
    if save is not None:
        result.best.save(save)
        kept = result.best.report["stored_labels"]
        holds = f"; it holds the ids and labels of {kept:,} training nodes" if kept else ""
        print(f"Saved the run with seed {result.best.seed} to {save}{holds}", file=sys.stderr)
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
        "chosen": _chosen(result),
        **{part: result.summary(part) for part in ("test", "val", "majority")},
        "runs": [asdict(run) for run in result.runs],
    }


def _as_table(data: "Dataset", result: "Evaluation") -> str:
    count, chosen = len(result.runs), _chosen(result)
    seconds = sum(run.seconds for run in result.runs) / count
    lines = [
        f"{result.best.model} on {data.name}{' (synthetic data)' * data.synthetic}: "
        f"{count} run{'s' * (count > 1)}, {seconds:.1f} s a run"
    ]
    if list(chosen) != [result.best.model]:
        lines.append("chose " + ", ".join(f"{name} {share:.0%}" for name, share in chosen.items()))
    parts = [result.summary(part) for part in ("val", "test", "majority")]
    if not any(parts):
        return "\n".join([*lines, "no validation or test nodes to score"])
    lines.append(f"{'':18}{'validation':>15}{'test':>15}{'majority':>15}")
    for name, title in _TITLES.items():
        if any(name in part for part in parts):
            cells = (_cell(part.get(name), spread=count > 1) for part in parts)
            shown = "all labels right" if data.multi_label and name == "accuracy" else title
            lines.append(f"{shown:18}" + "".join(f"{cell:>15}" for cell in cells))
    return "\n".join(lines)


def _cell(score: dict[str, float] | None, spread: bool) -> str:
    if score is None:
        return "-"
    return f"{score['mean']:.1%}" + f" +/- {100 * score['std']:.1f}" * spread
