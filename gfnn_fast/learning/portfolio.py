"""The candidates of `quick` and `auto`. To add one, write its class and give it a row here.

A source that several of them read becomes a group of the menu.

Which candidates there are depends on the kinds of evidence that the data has, and never on its
size. A costly one gets fewer rows on large data, and fewer steps if it starts clearly behind.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from gfnn_fast.features.bank import total_width
from gfnn_fast.features.source import Hop
from gfnn_fast.filters import ppr
from gfnn_fast.learning.learners.corrected import Corrected
from gfnn_fast.learning.learners.kernel import KernelRidge
from gfnn_fast.learning.learners.linear import Logistic, Ridge
from gfnn_fast.learning.learners.neural import RowNetwork
from gfnn_fast.learning.learners.residual import Residual
from gfnn_fast.learning.learners.sparse import ColumnRidge, NeighbourRidge
from gfnn_fast.learning.learners.spreading import Spreading
from gfnn_fast.learning.learners.trees import Boosting, Forest
from gfnn_fast.learning.menu import ONE_HOP, Channels, Menu
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.racing import Candidate
from gfnn_fast.learning.settings import Settings

_WAY_NAMES = {"in": "incoming ", "out": "outgoing "}

_CONSISTENT = Settings(
    hidden=64, activation="relu", dropout=0.5, input_dropout=0.15, weight_decay=0.015, epochs=200,
    patience=60, consistency=1.5, averaging=0.95, calibrated=True, epochs_per_check=5,
)  # fmt: skip
_DEEP = Settings(
    layers=3, hidden=128, activation="gelu", dropout=0.3, learning_rate=0.005, weight_decay=1e-5,
    epochs=20, patience=4, batch_size=256, averaging=0.98, calibrated=True,
)  # fmt: skip
_RESIDUAL = Settings(
    layers=5, hidden=16, learning_rate=0.018, weight_decay=0, epochs=55, patience=6,
    averaging=0.85, calibrated=True,
)  # fmt: skip
_CONSISTENT_ROWS = 512
_PATHS_ALONE = 2
# With more rows than these the deep network widens, and with fewer it takes more epochs.
_USUAL_DEEP_ROWS = 8192
_MOST_GAIN = 4.0


def solved(menu: Menu, objective: Objective) -> Iterator[Candidate]:
    """The candidates of `quick`."""
    paths = menu.paths
    context = menu.structure + menu.labels
    directions = menu.own + menu.near + menu.far
    columns = menu.own_columns + menu.near_columns + menu.smooth_columns
    columns += menu.near_edges + paths.columns + paths.labels + paths.edges

    yield Candidate("ridge", Ridge(directions + menu.own_columns + context))
    yield Candidate("own ridge", Ridge(menu.own))
    yield Candidate("far ridge", Ridge(menu.far))
    yield Candidate("local ridge", Ridge(menu.local))
    yield Candidate("logistic", Logistic(directions + context, steps=12, is_rough=True))
    yield Candidate("column logistic", Logistic(columns + context, steps=25, is_rough=True))
    yield Candidate("kernel", KernelRidge(directions + context))
    yield Candidate("column kernel", KernelRidge(columns + context, landmarks=800))
    yield Candidate("smooth kernel", KernelRidge(menu.smooth_columns, landmarks=300))
    along = paths.directions + paths.labels + paths.edges
    yield Candidate("path ridge", Ridge(along))
    yield Candidate("path logistic", Logistic(along, steps=12, is_rough=True))
    yield Candidate("path kernel", KernelRidge(along))
    yield Candidate("path feature ridge", Ridge(paths.directions))
    # With few labels, one good path on its own beats the same path among many others.
    alone = [one for one in paths.directions if one.hop.path][:_PATHS_ALONE]
    for one in (*alone, *paths.labels[:_PATHS_ALONE]):
        yield Candidate(f"ridge of {one}", Ridge((one,)))
    if menu.columns.width:
        yield Candidate("sparse ridge", ColumnRidge(columns=menu.columns))
    for place, way in enumerate(menu.ways):
        name = _WAY_NAMES[way] if len(menu.ways) > 1 else ""
        near = menu.near[place : place + 1]
        yield Candidate(f"{name}near kernel", KernelRidge(near, landmarks=400, sharpness=3))
        yield Candidate(f"{name}near forest", Forest(near))
        if menu.labels:
            against = menu.ways[-1 - place]
            yield Candidate(f"{name}neighbours", NeighbourRidge(along=way, against=against))
    if menu.labels:
        yield Candidate("spreading", Spreading(hops=menu.spreads))
    if menu.labels and objective.task == "regression":
        plain = KernelRidge(columns + menu.structure, landmarks=600, sharpness=0.5)
        hops = [replace(ONE_HOP, along=way) for way in menu.ways]
        hops += [Hop(ppr(stop, 1e-4), "sym", along=menu.undirected) for stop in (0.6, 0.2, 0.05)]
        yield Candidate("corrected", Corrected(plain=plain, hops=tuple(hops)))
    yield Candidate("boosting", Boosting(columns + context))
    yield Candidate("own boosting", Boosting(menu.own_columns, total_width(menu.own_columns)))
    yield Candidate("forest", Forest(columns + context))
    yield Candidate("edge forest", Forest(menu.own_edges))
    yield Candidate("edge boosting", Boosting(menu.own_edges))


def descended(
    menu: Menu, objective: Objective, rows: int, overrides: Mapping[str, Any]
) -> Iterator[Candidate]:
    """The networks that `auto` adds, for so many training rows and with the user's settings."""
    if objective.is_exclusive:
        settings = replace(_CONSISTENT, **{"batch_size": _CONSISTENT_ROWS, **overrides})
        network = RowNetwork(menu.local + menu.far, settings, gains=(0.7, 0.7))
        yield Candidate("consistent", network, most_rows=_CONSISTENT_ROWS)

    scale = rows / _USUAL_DEEP_ROWS
    deep = replace(
        _DEEP,
        hidden=round(_DEEP.hidden * max(scale, 1) ** (1 / 3)),
        epochs=round(_DEEP.epochs / min(scale, 1) ** 0.5),
        epochs_per_check=round(max(1 / scale, 1) ** 0.5),
        patience=round(4 / min(scale, 1) ** 0.5),
        weight_decay=_DEEP.weight_decay / objective.loss_terms,
    )
    channels = menu.own + menu.near + menu.far + menu.own_columns + menu.structure + menu.labels
    channels += menu.near_edges + menu.paths.directions + menu.paths.labels + menu.paths.edges
    network = RowNetwork(channels, replace(deep, **overrides), _gains(channels))
    yield Candidate("deep", network, work=float("inf"))

    channels = menu.own_columns + menu.degrees
    residual = Residual(
        channels, replace(_RESIDUAL, **overrides), _gains(channels), menu.ways, bool(menu.labels)
    )
    yield Candidate("residual", residual)


def _gains(channels: Channels) -> tuple[float, ...]:
    """Networks want columns of unit variance, but a wide channel must not drown the others."""
    return tuple(min(total_width([one]) ** 0.5, _MOST_GAIN) / one.source.spread for one in channels)
