"""The training, validation and test nodes, from one column of words or from three masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gfnn_fast.data.labels import labelled
from gfnn_fast.data.splits import Split, stratified_split
from gfnn_fast.datasets.tables.numbers import NOT_AVAILABLE, read_flags
from gfnn_fast.datasets.tables.table import Table, folded

_ROLES = {
    **dict.fromkeys(("train", "training", "tr"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev", "va"), 1),
    **dict.fromkeys(("test", "testing", "te"), 2),
    **dict.fromkeys((*NOT_AVAILABLE, "none"), -1),
}
_SHARE_KEPT_FOR_TRAINING = 0.8


def read_split(table: Table, names: Sequence[str], labels: NDArray[Any], notes: list[str]) -> Split:
    if len(names) == 1:
        found = pc.index_in(folded(table.text(names[0])), pa.array(list(_ROLES)))
        table.refuse(names[0], found.is_null(), "is not train, val, test or empty")
        roles = np.array(list(_ROLES.values()))[np.asarray(found)]
        train, val, test = (roles == role for role in range(3))
    else:
        train, val, test = (read_flags(table, name, "masks must hold") == 1 for name in names)
    if val.any() or (train & labelled(labels)).sum() < 2:
        return Split(train, val, test)
    nodes = np.flatnonzero(train)
    count = int(_SHARE_KEPT_FOR_TRAINING * labelled(labels[nodes]).sum())
    drawn = stratified_split(labels[nodes], count, 0)
    notes.append(f"no validation nodes given: drew {drawn.test.size:,} from the training nodes")
    return Split(nodes[drawn.train], nodes[drawn.test], test)
