"""What a column's name says about its job. All of the importer's vocabulary is here."""

import re
import unicodedata
from collections.abc import Sequence

LABELS = ("label", "class")
WEIGHTS = ("weight", "weights", "edge weight")
SPLIT = ("split",)
MASKS = ("train mask", "val mask", "test mask")

_IDS = {"id", "uuid", "guid", "node", "vertex"}
_GLUED_IDS = r"(node|vertex|user|item|account|customer|src|dst|source|target)n?id"
# A header names the ends if two names differ only in such a pair of words. The earlier pair wins.
_ENDS = [
    ("source src origin orig", "target dst dest destination tgt trg"),
    ("from", "to"),
    ("sender payer caller", "receiver recipient payee callee"),
    ("citing follower parent head", "cited followee followed following child tail"),
    ("start", "end"),
    ("u 1 a left", "v 2 b right"),
]
_WEAK_PAIRS = 4  # From this place on, a pair also heads dates and scores: it needs a plain name.
_FILLER = {"id", "n", "node", "vertex", "name", "user"}
_TIMES = {"date", "time", "day", "year", "valid", "timestamp"}
# One of these words says that a column holds the same kind of node as the other.
_RELATIONS = "friend|follow|neighbo|parent|child|manager|boss|contact|partner|other|peer|cit[ei]"
_THINGS = "item|product|movie|film|book|song|track|album|course|tag|group|paper|event|skill"


def key(name: str) -> str:
    """A column name without its case, spaces and joining marks."""
    return re.sub(r"[\s_.:#-]", "", unicodedata.normalize("NFKC", name)).casefold()


def words(name: str) -> list[str]:
    """The words of "fromNodeId", "from_node_id" or "FROM NODE ID"."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?=Id\b)", " ", name).lower())


def is_unnamed(name: str) -> bool:
    return name.startswith(("Unnamed: ", "__index_level_"))


def is_index(name: str) -> bool:
    """Whether the column merely numbers the rows, as those that pandas writes do."""
    return is_unnamed(name) or key(name) in ("index", "idx", "level0", "edgeid")


def is_id(name: str) -> bool:
    return bool({*words(name)[-1:]} & _IDS or re.fullmatch(_GLUED_IDS, key(name)))


def is_usual(name: str) -> bool:
    """Whether node tables often have a column of this name."""
    return is_id(name) or key(name) in (*LABELS, *SPLIT, "name")


def noun(name: str) -> str:
    """What a column's ids stand for: "user" for "userId"."""
    return re.sub(r"_?id$", "", "_".join(words(name))) if is_id(name) else "_".join(words(name))


def named_ends(header: Sequence[str]) -> tuple[str, str] | None:
    """The two names that say which end of an edge they hold, if no other two say so as well."""
    parts = {
        name: words(
            re.sub("(?i)^(source|target|src|dst|from|to)(?=n(ode)?id$|id$|node$)", r"\1 ", name)
        )
        for name in header
    }
    pairs = []
    for rank, (sources, targets) in enumerate(_ENDS):
        firsts, seconds = (_by_other_words(parts, end.split()) for end in (sources, targets))
        for others in firsts.keys() & seconds.keys():
            pair, is_plain = (firsts[others], seconds[others]), not others
            if rank < _WEAK_PAIRS:
                fits = not others & _TIMES
            else:
                fits = pair == tuple(header[:2]) or (is_plain and len(parts[pair[0]]) > 1)
            if fits:
                pairs.append((not is_plain, rank if is_plain else 0, pair))
    pairs.sort()
    return pairs[0][2] if pairs and [p[:2] for p in pairs].count(pairs[0][:2]) == 1 else None


def _by_other_words(parts: dict[str, list[str]], end: list[str]) -> dict[frozenset[str], str]:
    """The names that hold one of the words `end`, by whatever else they say."""
    found = {name: {*each} for name, each in reversed(parts.items()) if {*each} & {*end}}
    return {frozenset(each - {*end} - _FILLER): name for name, each in found.items()}


def may_be_two_kinds(source: str, target: str, numbers: bool) -> bool:
    """Whether an id in both columns may stand for two things, as user 7 and item 7 do.

    Two kinds of thing are often numbered alike but seldom named alike, so text needs more cause.
    """
    nouns = {re.sub(r"[\d_]", "", noun(name)) for name in (source, target)}
    if len(nouns) == 1 or max(map(len, nouns)) <= 1 or nouns == {"row", "col"}:
        return False
    if named_ends([source, target]) or re.search(_RELATIONS, " ".join(nouns)):
        return False
    return numbers or sum(bool(re.search(_THINGS, one)) for one in nouns) == 1
