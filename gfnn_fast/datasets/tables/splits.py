"""The training, validation and test nodes, from one column of words or from three masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.data.labels import labelled
from gfnn_fast.data.splits import Split, drawn_split
from gfnn_fast.datasets.reader import Reader
from gfnn_fast.datasets.tables.numbers import NOT_AVAILABLE, read_flags
from gfnn_fast.datasets.tables.table import Table, folded

_ROLES = {
    **dict.fromkeys(("train", "training", "tr"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev", "va"), 1),
    **dict.fromkeys(("test", "testing", "te"), 2),
    **dict.fromkeys((*NOT_AVAILABLE, "none"), -1),
}
_SHARE_KEPT_FOR_TRAINING = 0.8


def holds_split(table: Table, name: str) -> bool:
    parts = [word for word, role in _ROLES.items() if role >= 0]
    return bool(pc.any(pc.is_in(folded(table.text(name)), pa.array(parts))).as_py())


def read_split(table: Table, names: Sequence[str], labels: NDArray[Any], reader: Reader) -> Split:
    if len(names) == 1:
        found = pc.index_in(folded(table.text(names[0])), pa.array(list(_ROLES)))
        table.refuse(names[0], found.is_null(), "is not train, val, test or empty")
        roles = np.array(list(_ROLES.values()))[np.asarray(found)]
        train, val, test = (roles == role for role in range(3))
    else:
        train, val, test = (read_flags(table, name, "masks must hold") == 1 for name in names)
    if val.any() or not reader.draws_split or (train & labelled(labels)).sum() < 2:
        return Split(train, val, test)
    nodes = np.flatnonzero(train)
    count = int(_SHARE_KEPT_FOR_TRAINING * labelled(labels[nodes]).sum())
    drawn = drawn_split(labels[nodes], count, 0)
    note = f"no validation nodes given: drew {drawn.test.size:,} from the training nodes"
    reader.notes.append(note)
    return Split(nodes[drawn.train], nodes[drawn.test], test)
