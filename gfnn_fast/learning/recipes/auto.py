"""The candidates of `auto`: a few small networks on one bank, each with its own assumption."""

from dataclasses import replace

from gfnn_fast.data import Dataset
from gfnn_fast.graph import Graph
from gfnn_fast.learning.inputs.workspace import Array
from gfnn_fast.learning.members import Candidate
from gfnn_fast.learning.nn.forest import LEAST_LEAF_ROWS
from gfnn_fast.learning.objectives import Objective
from gfnn_fast.learning.recipes.channels import (
    FAR,
    FAR_VOTES,
    HUBS_DISCOUNTED,
    LOCAL,
    NEAR,
    ONE_HOP,
    RAW,
    VOTES,
    Channels,
    Menu,
    along,
)
from gfnn_fast.learning.settings import Settings

MIN_VOCABULARY = 100  # fewer sparse columns than this are categories rather than words

_MAX_LABEL_CELLS = 1 << 24  # nodes times classes; spreading labels costs 16 times as many
_MAX_PERIODIC_COLUMNS = 256
_MIN_DIRECTION_COLUMNS = 16  # in fewer, a row's length is too much of it to discard
_DEEP_ROWS_PER_FEATURE = 8
_FULL_DECAY_ROWS = 10_000  # beyond these, weight decay falls as a fixed prior's would
_WORK = 1e12  # multiply-adds in one candidate's forward passes
_MIN_EPOCHS = 3
_SCARCE_LABELS = 0.1  # with a smaller share of the nodes labelled, labels must travel far
_LEAST_FOREST_ROWS, _MAX_FOREST_ROWS = 300, 30_000
_FOREST_ROWS, _MAX_TREES = 200_000, 256  # trees times rows; few rows afford more trees
_MAX_FOREST_OUTPUTS = 64
_MAX_FOREST_FEATURES, _MAX_FILTERED_FOREST_FEATURES = 256, 64
_MAX_WORD_FOREST_CELLS = 1 << 22  # training rows times words
_LEAST_RESIDUAL_ROWS = 500
_MAX_RESIDUAL_NODES = 100_000
_MAX_NODES_PER_LABEL = 5  # its steps cover all nodes, and those of the others only the labelled
_MAX_RESIDUAL_DEGREE = 32  # over more neighbours, means leave little to reason about
_DIRECTION_NAMES = {"in": "incoming", "out": "outgoing"}

_SHALLOW = Settings(
    hidden=64,
    activation="relu",
    dropout=0.5,
    weight_decay=5e-4,
    epochs=200,
    patience=25,
    batch_size=512,
    calibrated=True,
)
_SMOOTH = replace(_SHALLOW, weight_decay=2e-3, epochs=300, patience=40, averaging=0.95)
_PLAIN = Settings(epochs=200, averaging=0.9, calibrated=True)
_DEEP = replace(
    _SHALLOW,
    layers=4,
    hidden=256,
    activation="gelu",
    dropout=0.4,
    learning_rate=0.003,
    weight_decay=1e-5,
    batch_size=256,
    averaging=0.99,
)
_PROFILE = replace(_DEEP, weight_decay=1e-3)  # No filter has averaged the noise out of its input.
_VOTE = Settings("vote", learning_rate=0.1, weight_decay=0, epochs=20, patience=5, calibrated=True)
_LINEAR = replace(_SHALLOW, layers=1, weight_decay=5e-3, averaging=0.9, learning_rate=0.03)
_FOREST = Settings("forest", layers=64, hidden=256, calibrated=True)
_RESIDUAL = Settings(
    "residual",
    layers=5,
    hidden=16,
    learning_rate=0.018,
    weight_decay=0,
    epochs=55,
    patience=8,
    averaging=0.85,
    calibrated=True,
)


def candidates(
    data: Dataset, objective: Objective, train: Array, words: bool, is_wide: bool, use_labels: bool
) -> tuple[Candidate, ...]:
    """The candidates for the training nodes `train`. `words` marks bag-of-words features."""
    words = words or is_wide  # Wide sparse features need the same care against overfitting.
    # In inductive data the training subgraph has a label on every node.
    rows, cells = len(train), data.graph.num_nodes * objective.width
    spreads = use_labels and not data.inductive and cells <= _MAX_LABEL_CELLS
    menu = Menu.of(data, train, objective.label_source if spreads else None)
    everything = menu.features + menu.context if data.num_features else menu.shape
    chosen = _on_one_channel(data, objective, menu, words) if data.num_features else []
    chosen.append(Candidate("gated", everything, replace(_SHALLOW, architecture="gated")))
    if rows >= _DEEP_ROWS_PER_FEATURE * data.num_features and not is_wide:
        narrow = not words and _width(everything, data, objective) <= _MAX_PERIODIC_COLUMNS
        deep = replace(_DEEP, architecture="periodic") if narrow else _DEEP
        chosen.append(Candidate("deep", everything, deep))
        if menu.has_profile and data.num_features:
            chosen.append(Candidate("profile", (RAW, *menu.context), _PROFILE))
    if spreads:
        chosen.append(Candidate("structure", menu.context, _SHALLOW))
    if not data.num_features:
        chosen.append(Candidate("degree", menu.place, _PLAIN))
        chosen.append(Candidate("linear", menu.shape, _LINEAR))
    sized = [_sized(one, data, objective, rows, is_wide) for one in chosen]
    if spreads:
        sized += _on_labels(data.graph, menu, rows, words)
    if menu.shape:
        sized += _forests(data, objective, menu, rows, words and not is_wide)
    return tuple(sized)


def _forests(
    data: Dataset, objective: Objective, menu: Menu, rows: int, dense_words: bool
) -> list[Candidate]:
    if not _LEAST_FOREST_ROWS <= rows <= _MAX_FOREST_ROWS or objective.width > _MAX_FOREST_OUTPUTS:
        return []
    trees = min(max(_FOREST_ROWS // rows, _FOREST.layers), _MAX_TREES)
    settings = replace(_FOREST, layers=trees, hidden=min(rows // LEAST_LEAF_ROWS, _FOREST.hidden))
    features: Channels = ()
    if 0 < data.num_features <= _MAX_FILTERED_FOREST_FEATURES:
        features = menu.features
    elif 0 < data.num_features <= _MAX_FOREST_FEATURES and menu.has_profile:
        features = (RAW,)
    chosen = [Candidate("forest", features + menu.shape, settings)]
    if dense_words and rows * data.num_features <= _MAX_WORD_FOREST_CELLS:
        fewer = replace(settings, layers=trees // 2)
        chosen.append(Candidate("word forest", menu.shape + menu.smooth(NEAR), fewer))
        for way in menu.directions:
            channels = menu.shape + along([way], ONE_HOP)
            chosen.append(Candidate(f"{_DIRECTION_NAMES[way]} word forest", channels, fewer))
    return chosen


def _on_one_channel(
    data: Dataset, objective: Objective, menu: Menu, words: bool
) -> list[Candidate]:
    # Dropping one of a few dense columns loses too much.
    redundancy = min(1, data.num_features / MIN_VOCABULARY)
    smooth = replace(
        _SMOOTH,
        input_dropout=0.5 * redundancy,
        consistency=float(objective.is_exclusive),
        unit_rows=data.num_features >= _MIN_DIRECTION_COLUMNS,
    )
    far = replace(
        smooth,
        input_dropout=0.7 * redundancy,
        consistency=1.5 * smooth.consistency,
        weight_decay=6e-3,
    )
    chosen = [
        Candidate("own", (RAW,), _SHALLOW if words else replace(smooth, unit_rows=False)),
        Candidate("local", menu.smooth(LOCAL), smooth if words else _PLAIN),
    ]
    if words:
        chosen.append(Candidate("near", menu.smooth(NEAR), smooth))
    chosen.append(Candidate("far", menu.smooth(FAR), far))
    one_way = replace(_SHALLOW, unit_rows=smooth.unit_rows)
    for way in menu.directions:
        chosen.append(Candidate(_DIRECTION_NAMES[way], along([way], HUBS_DISCOUNTED), one_way))
    return chosen


def _on_labels(graph: Graph, menu: Menu, rows: int, words: bool) -> list[Candidate]:
    """Plain label spreading, and the residual network where the graph's size allows it."""
    chosen = [Candidate("spreading", menu.smooth(VOTES), _VOTE)]
    if rows <= _SCARCE_LABELS * graph.num_nodes:
        chosen.append(Candidate("far spreading", menu.smooth(FAR_VOTES), _VOTE))
    hops = along(menu.directions or [menu.undirected], ONE_HOP)
    is_small = graph.num_nodes <= min(_MAX_RESIDUAL_NODES, _MAX_NODES_PER_LABEL * rows)
    is_sparse = len(hops) * graph.indices.size <= _MAX_RESIDUAL_DEGREE * graph.num_nodes
    if rows >= _LEAST_RESIDUAL_ROWS and is_small and is_sparse and not words:
        chosen.append(Candidate("residual", hops, _RESIDUAL))
    return [replace(one, settings=replace(one.settings, batch_size=rows)) for one in chosen]


def _width(channels: Channels, data: Dataset, objective: Objective) -> int:
    return sum(channel.width(data.num_features, objective.width) for channel in channels)


def _sized(
    candidate: Candidate, data: Dataset, objective: Objective, rows: int, is_wide: bool
) -> Candidate:
    """More rows bring larger batches, less decay and patience, and a cap on the epochs."""
    settings = candidate.settings
    steps = -(-rows // max(settings.rows_per_step(rows), min(rows // 64, 1024)))
    width = _width(candidate.channels, data, objective)
    width *= 4 if settings.architecture == "periodic" else 1
    per_epoch = rows * settings.hidden * (width + settings.hidden * max(settings.layers - 2, 0))
    hops = [one.hops(data.graph) for one in candidate.channels if one.source == "features"]
    if is_wide and hops:  # An epoch is then one step, which filters the first layer's outputs.
        entries = len(hops) * data.features.size + sum(hops) * data.graph.indices.size
        steps, per_epoch = 1, settings.hidden * entries + 1
    decay = min(1, _FULL_DECAY_ROWS / rows) / objective.loss_terms
    sized = replace(
        settings,
        batch_size=-(-rows // steps),
        weight_decay=settings.weight_decay * decay,
        patience=settings.patience and max(_MIN_EPOCHS, round(settings.patience / steps**0.5)),
        epochs=max(_MIN_EPOCHS, min(settings.epochs, int(_WORK / per_epoch))),
    )
    return replace(candidate, settings=sized)
