"""The candidates of `auto`: a few small networks on one bank, each with its own assumption."""

from dataclasses import replace

from gfnn_fast import filters
from gfnn_fast.data import Dataset
from gfnn_fast.learning.inputs import structure
from gfnn_fast.learning.inputs.bank import Channel
from gfnn_fast.learning.members import Candidate
from gfnn_fast.learning.nn.forest import LEAST_LEAF_ROWS
from gfnn_fast.learning.objectives import Objective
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
_MAX_TWIN_PATHS = 2e7
_LEAST_FOREST_ROWS, _MAX_FOREST_ROWS = 300, 30_000
_FOREST_ROWS, _MAX_TREES = 200_000, 256  # trees times rows; few rows afford more trees
_MAX_FOREST_OUTPUTS = 64
_MAX_WORD_FOREST_CELLS = 1 << 22  # training rows times words
_LEAST_RESIDUAL_ROWS = 500
_MAX_RESIDUAL_NODES = 100_000
_MAX_NODES_PER_LABEL = 5  # its steps cover all nodes, and those of the others only the labelled
_MAX_RESIDUAL_DEGREE = 32  # over more neighbours, means leave little to reason about

_RAW = Channel(filters.low_pass(0), "rw", 0.0)
# No self-loops: a node's own features stay apart, and raw minus one hop is the high-pass filter.
_ONE_HOP = Channel(filters.low_pass(1), "rw", 0.0)
_TWO_HOPS = Channel(filters.low_pass(2), "rw", 0.0)
_LOCAL = Channel(filters.low_pass(2), "rw", 1.0)
_NEAR = Channel(filters.ppr(0.25, tol=1e-3), "sym", 1.0)
_FAR = Channel(filters.ppr(0.1, tol=1e-3), "sym", 1.0)
_FEATURES = (_RAW, _ONE_HOP, _TWO_HOPS, _FAR)
_AROUND = (_ONE_HOP, _TWO_HOPS, replace(_ONE_HOP, norm="sym"))  # the last discounts hubs
_DEGREE = tuple(replace(one, source="degree") for one in (_RAW, *_AROUND))
_ROLES = replace(_FAR, source="roles")
_TWINS = Channel(filters.low_pass(3), source="twins")
_VOTES = Channel(filters.ppr(0.1, tol=1e-5), "sym", 1.0, "votes")
_FAR_VOTES = Channel(filters.ppr(0.01, tol=1e-5), "sym", 1.0, "votes")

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
    data: Dataset, objective: Objective, rows: int, words: bool, is_wide: bool, use_labels: bool
) -> tuple[Candidate, ...]:
    """The candidates for `rows` training nodes. `words` marks bag-of-words features."""
    words = words or is_wide  # Wide sparse features need the same care against overfitting.
    # In inductive data the training subgraph has other degrees, and a label on every node.
    cells = data.graph.num_nodes * objective.width
    spreads = use_labels and not data.inductive and cells <= _MAX_LABEL_CELLS
    context = _DEGREE if not data.inductive or not data.num_features else ()
    if spreads:
        context += tuple(replace(one, source=objective.label_source) for one in (*_AROUND, _FAR))
    shape = (*context, _ROLES) if context else ()
    if spreads and structure.two_step_paths(data.graph) <= _MAX_TWIN_PATHS:
        shape += (_TWINS,)
    everything = _FEATURES + context if data.num_features else shape
    chosen = _on_one_channel(data, objective, words) if data.num_features else []
    chosen.append(Candidate("gated", everything, replace(_SHALLOW, architecture="gated")))
    if rows >= _DEEP_ROWS_PER_FEATURE * data.num_features and not is_wide:
        narrow = not words and _width(everything, data, objective) <= _MAX_PERIODIC_COLUMNS
        deep = replace(_DEEP, architecture="periodic") if narrow else _DEEP
        chosen.append(Candidate("deep", everything, deep))
    if spreads:
        chosen.append(Candidate("structure", context, _SHALLOW))
    if not data.num_features:
        chosen.append(Candidate("degree", (*_DEGREE, _ROLES), _PLAIN))
        chosen.append(Candidate("linear", shape, _LINEAR))
    sized = [_sized(one, data, objective, rows, is_wide) for one in chosen]
    if spreads:
        sized += _on_labels(data, objective, rows, words)
    if shape:
        sized += _forests(data, objective, rows, shape, words and not is_wide)
    return tuple(sized)


def _forests(
    data: Dataset, objective: Objective, rows: int, shape: tuple[Channel, ...], dense_words: bool
) -> list[Candidate]:
    if not _LEAST_FOREST_ROWS <= rows <= _MAX_FOREST_ROWS or objective.width > _MAX_FOREST_OUTPUTS:
        return []
    trees = min(max(_FOREST_ROWS // rows, _FOREST.layers), _MAX_TREES)
    settings = replace(_FOREST, layers=trees, hidden=min(rows // LEAST_LEAF_ROWS, _FOREST.hidden))
    is_narrow = 0 < _width(_FEATURES, data, objective) <= _MAX_PERIODIC_COLUMNS
    chosen = [Candidate("forest", _FEATURES + shape if is_narrow else shape, settings)]
    if dense_words and rows * data.num_features <= _MAX_WORD_FOREST_CELLS:
        fewer = replace(settings, layers=trees // 2)
        chosen.append(Candidate("word forest", (*shape, _NEAR), fewer))
    return chosen


def _on_one_channel(data: Dataset, objective: Objective, words: bool) -> list[Candidate]:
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
        Candidate("own", (_RAW,), _SHALLOW if words else replace(smooth, unit_rows=False)),
        Candidate("local", (_LOCAL,), smooth if words else _PLAIN),
    ]
    if words:
        chosen.append(Candidate("near", (_NEAR,), smooth))
    return [*chosen, Candidate("far", (_FAR,), far)]


def _on_labels(data: Dataset, objective: Objective, rows: int, words: bool) -> list[Candidate]:
    """Plain label spreading, and the residual network where the graph's size allows it."""
    graph, chosen = data.graph, [Candidate("spreading", (_VOTES,), _VOTE)]
    if rows <= _SCARCE_LABELS * graph.num_nodes:
        chosen.append(Candidate("far spreading", (_FAR_VOTES,), _VOTE))
    is_small = graph.num_nodes <= min(_MAX_RESIDUAL_NODES, _MAX_NODES_PER_LABEL * rows)
    is_sparse = graph.indices.size <= _MAX_RESIDUAL_DEGREE * graph.num_nodes
    if rows >= _LEAST_RESIDUAL_ROWS and is_small and is_sparse and not words:
        chosen.append(Candidate("residual", (_ONE_HOP,), _RESIDUAL))
    return [replace(one, settings=replace(one.settings, batch_size=rows)) for one in chosen]


def _width(channels: tuple[Channel, ...], data: Dataset, objective: Objective) -> int:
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
