"""What a column's name says about its job. The vocabulary of columns is all here."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import permutations

from gfnn_fast.io.cells.table import is_unnamed, key

LABELS = ("label", "class")
WEIGHTS = ("weight", "weights", "edge weight")
SPLIT = ("split",)
# The number of the part of a split that each mask marks.
MASKS = {"train mask": 0, "val mask": 1, "valid mask": 1, "validation mask": 1, "test mask": 2}

_TYPE = r":(?:token|string|int|long|float)$"  # RecBole and Neo4j put it after a column's name.
_ID_SPACE = r"(?<=ID)\(.*\)$"  # Neo4j puts the kind of node there too, as in ":END_ID(Movie)".
_SHEETS = {"edges": "edge|link", "nodes": "node|vert", "features": "feature", "labels": "label"}
_IDS = {"id", "uuid", "guid", "node", "vertex"}
_GLUED_IDS = r"(node|vertex|user|item|account|customer|src|dst|source|target)n?id"
_GLUED_ENDS = r"(?i)^(source|target|src|dst|from|to)(?=n(ode)?id$|id$|node$)"
# The words with which two names say which end of an edge they hold, the surest pair first.
_ENDS = [
    ("source src origin orig", "target dst dest destination tgt trg"),
    ("sender payer caller", "receiver recipient payee callee"),
    ("citing follower parent head", "cited followee followed following child tail"),
    ("from", "to"),
    ("subject", "object"),
]
_WEAK_ENDS = [("start", "end"), ("u 1 a left", "v 2 b right")]  # These also head dates and scores.
_NODE_WORDS = {
    *("id", "n", "node", "vertex", "name", "user", "person", "account", "address"),
    *("page", "paper", "station", "airport", "gene", "protein"),
}
_NO_NODE_WORDS = {"date", "time", "day", "year", "valid", "timestamp", "score", "port"}
# One of these words says that a column holds the same kind of node as the other.
_RELATIONS = "friend|follow|neighbo|parent|child|manager|boss|contact|partner|other|peer|cit[ei]"
_TIMES = r"\w*(?:time|date|stamp)s?|ts|epoch|unix|utc|at|when"
_THINGS = "item|product|movie|film|book|song|track|album|course|tag|group|paper|event|skill"


@lru_cache(maxsize=1 << 10)
def words(name: str) -> list[str]:
    """The words of "fromNodeId", "from_node_id" or "FROM NODE ID"."""
    name = re.sub(f"{_TYPE}|{_ID_SPACE}", "", name)
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?=Id\b)", " ", name).lower())


_PLURALS = ("s$", ""), ("ies$", "y"), ("(s|x|ch|sh)es$", r"\1"), ("^people$", "person")


def is_index(name: str) -> bool:
    """Whether the column merely numbers the rows, as those that pandas writes do."""
    return is_unnamed(name) or key(name) in ("index", "idx", "level0", "edgeid")


def is_id(name: str) -> bool:
    return bool({*words(name)[-1:]} & _IDS or re.fullmatch(_GLUED_IDS, key(name)))


def is_postal_code(name: str) -> bool:
    """It is so for zip and billing_postal_code, and not for has_zip or income_by_zip."""
    found = re.fullmatch(r"(?:(\w+) )??(?:zip|(?:zip|post|postal) ?code)", " ".join(words(name)))
    return found is not None and found[1] not in ("has", "is", "in", "same", "by", "per")


def is_usual(name: str) -> bool:
    """Whether node tables often have a column of this name."""
    return is_id(name) or key(name) in (*LABELS, *SPLIT, "name")


def lists_words(name: str) -> bool:
    """RecBole heads a column so whose cells are tokens with spaces between them."""
    return name.endswith(":token_seq")


def sheets_for(role: str, sheets: Sequence[str]) -> list[str]:
    """Those of a workbook's sheets that are named for the role."""
    return [name for name in sheets if re.search(_SHEETS[role], name.lower())]


def noun(name: str) -> str:
    """What a column's ids stand for: "user" for "userId"."""
    return re.sub(r"_?id$", "", "_".join(words(name))) if is_id(name) else "_".join(words(name))


def names_type(name: str, node_type: str, loosely: bool = False) -> bool:
    """It is so for "paperId" and the type "papers", and `loosely` also for "cited_paper"."""
    spellings = {key(noun(name)), key(name).removesuffix("id"), *(words(name) if loosely else ())}
    return any(_singulars(key(node_type)) & _singulars(one) for one in spellings)


def _singulars(word: str) -> set[str]:
    """The word and what it may be the plural of: "company" for "companies", "box" for "boxes"."""
    return {word, *(re.sub(plural, singular, word) for plural, singular in _PLURALS)}


def is_time(name: str) -> bool:
    return any(re.fullmatch(_TIMES, word) for word in words(name))


def named_ends(header: Sequence[str]) -> list[tuple[str, str]]:
    """The pairs of names that say best which end of an edge they hold.

    Either they say nothing else, as "from_account" and "to_account" do, or they are the first two
    and differ in nothing else, as "src_subreddit" and "dst_subreddit" do. Less sure names
    count too if they come earlier, so "sender,receiver,origin,destination" has two pairs. Only
    "source" and "target", which Gephi and NetworkX expect, are sure wherever they are.
    """
    said = {name: {*words(re.sub(_GLUED_ENDS, r"\1 ", name))} for name in header}
    if _is_series(header) or not (ranked := [*_plain_pairs(said), *_first_pair(said)]):
        return []
    best = min(rank for rank, _ in ranked)
    surest = [pair for rank, pair in ranked if rank == best]
    is_standard = tuple(map(key, surest[0])) == ("source", "target")
    before = {*header[: min(map(header.index, surest[0]))]}
    rivals = [] if is_standard else [pair for _, pair in ranked if {*pair} & before]
    return list(dict.fromkeys(surest + rivals))


def _plain_pairs(said: dict[str, set[str]]) -> Iterator[tuple[int, tuple[str, str]]]:
    for rank, pair in enumerate(_ENDS + _WEAK_ENDS):
        # A weak word needs a word for a node beside it: "node_a" names an end, and "a" may not.
        least = 1 if pair in _ENDS else 2
        own = {name: each - _NODE_WORDS for name, each in said.items() if len(each) >= least}
        by_word = {name: min(each) for name, each in own.items() if len(each) == 1}
        sources, targets = ([n for n in by_word if by_word[n] in end.split()] for end in pair)
        if len(sources) == len(targets) == 1:
            yield rank, (sources[0], targets[0])


def _first_pair(said: dict[str, set[str]]) -> Iterator[tuple[int, tuple[str, str]]]:
    for source, target in permutations(list(said)[:2], 2):
        differ = " ".join(said[source] - said[target]), " ".join(said[target] - said[source])
        for rank, (sources, targets) in enumerate(_ENDS + _WEAK_ENDS):
            is_pair = differ[0] in sources.split() and differ[1] in targets.split()
            if is_pair and not said[source] & _NO_NODE_WORDS:
                yield rank, (source, target)


def _is_series(header: Sequence[str]) -> bool:
    """Whether the names count on, as "a", "b", "c" or "X1", "X2", "X3" do over a matrix."""
    stems = {re.sub(r"\d+|^[a-zA-Z]$", "", name) for name in header[:3]}
    return len(header) > 2 and len(stems) == 1 and header[2].lower() not in ("w", "t")


def heads_edges(row: Sequence[str]) -> bool:
    """Whether a row is a usual header of an edge list. "a" and "b" are as often ids as names."""
    ends = next(iter(named_ends(row)), ())
    has_weight = any(key(cell) == "weight" for cell in row[2:])
    return ends == ("u", "v") or len("".join(ends)) > 4 or sum(map(is_id, row)) > 1 or has_weight


def may_be_two_kinds(source: str, target: str, numbers: bool) -> bool:
    """Whether an id in both columns may stand for two things, as user 7 and item 7 do.

    Two kinds of thing are often numbered alike but seldom named alike, so text needs more cause.
    """
    if len({*re.findall(_ID_SPACE, source), *re.findall(_ID_SPACE, target)}) == 2:
        return True
    nouns = {re.sub(r"[\d_]", "", noun(re.sub(r" \(2\)$", "", name))) for name in (source, target)}
    are_letters = max(map(len, nouns)) <= 1 and nouns != {"u", "i"}  # Those are user and item.
    if len(nouns) == 1 or are_letters or nouns == {"row", "col"} or is_unnamed(target):
        return False
    if named_ends([source, target]) or re.search(_RELATIONS, " ".join(nouns)):
        return False
    return numbers or sum(bool(re.search(_THINGS, one)) for one in nouns) == 1
