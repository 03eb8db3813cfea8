"""The candidates of `auto`: a few small networks on one bank, each with its own assumption."""

from dataclasses import replace

from gfnn_fast import filters
from gfnn_fast.datasets.dataset import Dataset
from gfnn_fast.learning.bank import Channel
from gfnn_fast.learning.members import Candidate
from gfnn_fast.learning.settings import Settings

MIN_VOCABULARY = 100  # fewer sparse columns than this are categories rather than words

_MAX_LABEL_CELLS = 1 << 24  # nodes times classes; spreading labels costs 16 times as many
_WORK = 1e12  # multiply-adds in one candidate's forward passes
_MIN_EPOCHS = 3

_RAW = Channel(filters.low_pass(0), "rw", 0.0)
# Without self-loops these hold no trace of the node itself, so raw minus one is the high-pass.
_ONE_HOP = Channel(filters.low_pass(1), "rw", 0.0)
_TWO_HOPS = Channel(filters.low_pass(2), "rw", 0.0)
_FAR = Channel(filters.ppr(0.1, tol=1e-3), "sym", 1.0)
_FEATURES = (_RAW, _ONE_HOP, _TWO_HOPS, _FAR)
_DEGREE = tuple(replace(one, source="degree") for one in (_RAW, _ONE_HOP, _TWO_HOPS))
_LABELS = tuple(replace(one, source="labels") for one in (_ONE_HOP, _TWO_HOPS, _FAR))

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
_SMOOTH = replace(
    _SHALLOW,
    input_dropout=0.5,
    weight_decay=1e-3,
    epochs=300,
    patience=50,
    consistency=1.0,
    averaging=0.95,
)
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


def candidates(data: Dataset, rows: int, words: bool, use_labels: bool) -> tuple[Candidate, ...]:
    """The candidates for `rows` training nodes; `words` marks bag-of-words features."""
    context: tuple[Channel, ...] = ()
    if not data.inductive:  # the training subgraph has other degrees, and labels on every node
        spread = use_labels and data.graph.num_nodes * data.num_classes <= _MAX_LABEL_CELLS
        context = _DEGREE + _LABELS * spread
    smooth = replace(_SMOOTH, consistency=0.0) if data.multi_label else _SMOOTH
    if not words:
        smooth = replace(smooth, input_dropout=0.5 * min(1, data.num_features / 100))
    chosen = [
        Candidate("own", (_RAW,), _SHALLOW if words else smooth),
        Candidate("smooth", (_FAR,), smooth),
        Candidate("gated", _FEATURES + context, replace(_SHALLOW, architecture="gated")),
    ]
    if words:
        direction = replace(smooth, unit_rows=True, weight_decay=4e-3)
        chosen.append(Candidate("direction", (_FAR,), direction))
    if not words or rows >= 8 * data.num_features:
        chosen.append(Candidate("deep", _FEATURES + context, _DEEP))
    if any(channel.source == "labels" for channel in context):
        chosen.append(Candidate("structure", context, _SHALLOW))
    return tuple(_sized(one, data, rows) for one in chosen)


def _sized(candidate: Candidate, data: Dataset, rows: int) -> Candidate:
    """More rows bring larger batches, less patience, and no more epochs than the work allows."""
    settings = candidate.settings
    steps = -(-rows // max(settings.rows_per_step(rows), min(rows // 64, 1024)))
    width = sum(one.width(data.num_features, data.num_classes) for one in candidate.channels)
    per_epoch = rows * settings.hidden * (width + settings.hidden * (settings.layers - 2))
    sized = replace(
        settings,
        batch_size=-(-rows // steps),
        patience=max(_MIN_EPOCHS, round(settings.patience / steps**0.5)),
        epochs=max(_MIN_EPOCHS, min(settings.epochs, int(_WORK / per_epoch))),
    )
    return replace(candidate, settings=sized)
