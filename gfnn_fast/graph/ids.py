"""The names that users give their nodes: whole numbers, or else text."""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gfnn_fast._support.text import printable


class PackedText(NamedTuple):
    """Text ids as UTF-8, end to end. A file keeps them so, and they are decoded on first use."""

    starts: NDArray[np.int64]  # Of each id, and then the end of the last.
    text: NDArray[np.uint8]

    @classmethod
    def of(cls, ids: NDArray[Any]) -> "PackedText":
        encoded = [name.encode(errors="surrogatepass") for name in ids.tolist()]
        return cls(np.cumsum([0, *map(len, encoded)]), np.frombuffer(b"".join(encoded), np.uint8))

    def decoded(self) -> NDArray[Any]:
        text, spans = self.text.tobytes(), pairwise(self.starts.tolist())
        return np.array([text[a:b].decode(errors="surrogatepass") for a, b in spans], object)


def checked_ids(given: ArrayLike | None, num_nodes: int | None) -> NDArray[Any] | None:
    """Distinct ids as int64, or as text in an object array if any is no such number."""
    if given is None:
        return None
    # Through objects, since NumPy would round a list that mixes small and huge whole numbers.
    ids = np.array(given, dtype=None if hasattr(given, "dtype") else object)
    if ids.ndim != 1 or num_nodes not in (None, ids.size):
        raise ValueError(f"node_ids needs one id for each node, but its shape is {ids.shape}")
    if ids.dtype.kind in "iu" and ids.max(initial=0) < 2**63:
        ids = ids.astype(np.int64)
    else:
        names = ids.tolist()
        if not all(isinstance(name, str | int | np.integer) for name in names):
            raise TypeError("node_ids must be whole numbers or text")
        numeric = all(not isinstance(name, str) and -(2**63) <= name < 2**63 for name in names)
        ids = np.array(names, np.int64) if numeric else np.array(list(map(str, names)), object)
    ordered = np.sort(ids)
    if (repeated := ordered[1:] == ordered[:-1]).any():
        twice = ordered.item(int(np.argmax(repeated)))
        raise ValueError(f"the node id {printable(str(twice))} is given more than once")
    return ids


def unless_positions(ids: NDArray[Any] | PackedText | None) -> NDArray[Any] | PackedText | None:
    """A graph keeps no ids where they are just its positions."""
    if isinstance(ids, np.ndarray) and ids.dtype != object:
        return None if np.array_equal(ids, np.arange(ids.size)) else ids
    return ids


def side_id(side: str, own_id: int | str) -> str:
    """A node's id in a graph of several types, such as "user:7". A type's name has no colon."""
    return f"{side}:{own_id}"


def split_side_ids(ids: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    sides, own_ids = np.array([one.split(":", 1) for one in ids.tolist()], object).reshape(-1, 2).T
    return sides, own_ids


class IdIndex:
    """Finds the positions of distinct ids. The number 7 and the text "7" are one id."""

    def __init__(self, ids: NDArray[Any]) -> None:
        self.ids = ids

    def find(self, wanted: NDArray[Any]) -> NDArray[np.int64]:
        """The position of each wanted id, or -1."""
        if self.ids.dtype.kind == wanted.dtype.kind == "i" and self.ids.size:
            places = np.searchsorted(self.ids, wanted, sorter=self._order)
            nearest = self._order[places.clip(max=self.ids.size - 1)]
            return np.where(self.ids[nearest] == wanted, nearest, -1)
        found = [self._by_text.get(str(name), -1) for name in wanted.ravel().tolist()]
        return np.array(found, np.int64).reshape(wanted.shape)

    @cached_property
    def are_positions(self) -> bool:
        return unless_positions(self.ids) is None

    @cached_property
    def _order(self) -> NDArray[np.int64]:
        return np.argsort(self.ids)

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {str(name): position for position, name in enumerate(self.ids.tolist())}
