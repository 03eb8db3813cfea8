"""Every line of advice, typed as it is printed, ends in the graph that the refusal promised."""

import ast
import itertools
import pickle
import re
import shlex
from pathlib import Path

import pytest

import gfnn_fast as gf
from gfnn_fast.cli import main
from gfnn_fast.datasets import DataError
from tests.io import random_tables
from tests.io.views import asks, pairs

INPUTS = Path(__file__).with_name("inputs")
FILES = sorted(path for path in INPUTS.glob("*/*"))
TABLES = INPUTS / "tables"
OFFER = re.compile(r"  (.*?) +gives ([\d,]+) nodes?, ([\d,]+) edges?")


def advice(message):
    """Each way to put the offers together, as text, with the nodes and edges that it promises."""
    sizes, groups = [], []
    for line in message.splitlines():
        if found := OFFER.fullmatch(line):
            sizes.append((found[1], tuple(int(n.replace(",", "")) for n in found.groups()[1:])))
        elif line.startswith("With it"):
            groups.append([])
        elif line.startswith("  "):
            groups[-1].append(line.strip())
    return [([own, *more], size) for own, size in sizes for more in itertools.product(*groups)]


def keywords(texts):
    call = ast.parse(f"f({', '.join(texts)})", mode="eval").body
    return {one.arg: ast.literal_eval(one.value) for one in call.keywords}


def size(data):
    graph = getattr(data, "graph", data)
    return graph.num_nodes, graph.num_edges


def followed(read):
    """The sizes that a reader gives at once, or after each piece of its advice."""
    try:
        return {size(read())}
    except DataError as error:
        refusal = error
    offers = advice(str(refusal))
    assert len(offers) == len(refusal.answers)
    assert not re.search(r"(?<![-\w])--[a-z]", str(refusal))
    for texts, promised in offers:
        assert (keywords(texts), *promised) in refusal.answers
        assert size(read(**keywords(texts))) == promised
    return {promised for _, promised in offers}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
@pytest.mark.parametrize("given", [{}, {"directed": True}, {"bipartite": True}], ids=str)
def test_the_advice_on_a_file_of_edges(path, given):
    followed(lambda **options: gf.read_graph(path, **given, **options))
    followed(lambda **options: gf.load_dataset(path, **given, **options))


@pytest.mark.parametrize("path", sorted(TABLES.iterdir()), ids=lambda path: path.name)
@pytest.mark.parametrize("role", ["nodes", "features", "label_file"])
def test_the_advice_on_a_table_about_nodes(path, role):
    followed(lambda **options: gf.read_tables(TABLES / "path.csv", **{role: path}, **options))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_advice_of_a_command(path, tmp_path, capsys):
    command = ["build", str(path), "-o", str(built := tmp_path / "g.graph")]
    if not main(command):
        assert size(gf.Graph.open(built)) == size(gf.read_graph(path))
        return
    offers = advice(capsys.readouterr().err)
    with pytest.raises(DataError) as refusal:
        gf.read_graph(path)
    assert len(offers) == len(refusal.value.answers)
    for texts, promised in offers:
        assert not main([*command, *shlex.split(" ".join(texts))])
        assert size(gf.Graph.open(built)) == promised


@pytest.mark.parametrize("seed", range(150))
def test_random_tables_are_read_as_meant_or_that_reading_is_offered(write, seed):
    case = random_tables.case(seed)
    edges, nodes = write("e.csv", case.edges), case.nodes and write("n.csv", case.nodes)

    def read(**options):
        return gf.read_tables(edges, nodes, case.label, **options)

    sizes = followed(read)
    # Nothing in a list of two kinds need show that, and then it takes the user's word.
    if case.is_two_sided and case.size not in sizes:
        sizes = followed(lambda **options: read(bipartite=True, **options))
    assert case.size in sizes


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("ratings-no-header.tsv", {"weight_column": 3, "bipartite": True}, (5, 4)),
        ("row-id-as-end.csv", {"source_column": "account_id"}, (3, 3)),
        ("two-pairs-of-ends.tsv", {"source_column": "UniProtID1"}, (4, 3)),
        ("count-then-triples.txt", {"skip_rows": 1, "unweighted": True}, (4, 4)),
        ("triples.tsv", {"source_column": 1, "target_column": 3}, (3, 3)),
        ("missing-end.csv", {"missing_ends": True}, (4, 3)),
        ("empty-end.csv", {"missing_ends": True}, (4, 3)),
        ("user-items.txt", {"format": "adjacency-list", "bipartite": True}, (7, 6)),
    ],
)
def test_the_right_reading_is_among_the_answers(name, options, expected):
    with pytest.raises(DataError) as refusal:
        gf.read_graph(TABLES / name)
    answers = refusal.value.answers
    assert expected in [one[1:] for one in answers if options.items() <= one.options.items()]


def test_triples_with_their_ends_named_need_nothing_more():
    graph = gf.read_graph(TABLES / "triples.tsv", source_column=1, target_column=3)
    assert pairs(graph) == {("animal", "cat"), ("animal", "dog"), ("cat", "dog")}


@pytest.mark.parametrize("name", ["edges.dl", "tiny.gr", "path.gal", "small.graph"])
def test_a_format_that_is_not_read_is_named_and_no_option_is_advised(name):
    with pytest.raises(DataError, match=r"in the format \w.*, which is not read") as refusal:
        gf.read_graph(INPUTS / "formats" / name)
    assert "=" not in str(refusal.value).rpartition(name)[2]


def test_one_refusal_asks_every_open_question(write):
    edges = write("e.csv", "1,2,0.5\n2,3,2\n3,4,1\n")
    nodes = write("n.csv", "id,seen,y\n1,01/02/2024,-1\n2,03/04/2024,0\n3,05/06/2024,1\n")
    with asks("may be a weight", "lacks (4)", "mean no label", "day or the month") as refusal:
        gf.read_tables(edges, nodes, "y", bipartite=False)
    assert len(refusal.value.answers) == 3 * 2**3
    assert len(str(refusal.value).splitlines()) < 2**4 + 4  # Independent questions stand apart.
    again = pickle.loads(pickle.dumps(refusal.value))
    assert (str(again), again.answers) == (str(refusal.value), refusal.value.answers)


def test_two_ranges_of_different_lengths_may_be_two_kinds_of_node(write):
    lines = [f"{user} {(user * 7 + n) % 12}\n" for user in range(40) for n in range(3)]
    with asks("from 0 to 39 and from 0 to 11", "bipartite=True", "52 nodes, 120 edges"):
        gf.read_graph(write("e.txt", "".join(lines)))


def test_a_node_table_under_the_header_that_pandas_gives_an_array(write):
    table = write("n.csv", "0,1,2\n5,6,7\n5,7,8\n6,6,9\n6,8,9\n")
    with asks("node_header=True", "4 nodes"):
        gf.read_tables(TABLES / "path.csv", features=table)


def test_a_stray_word_among_values_may_mean_no_label(write):
    nodes = write("n.csv", "id,price\n0,1.5\n1,2.5\n2,ask\n3,4.5\n")
    with asks("'ask' is no finite number", "unlabelled=['ask']"):
        gf.read_tables(TABLES / "path.csv", nodes, "price")


def test_a_long_list_is_tried_on_its_first_rows(write, monkeypatch):
    monkeypatch.setattr("gfnn_fast.io.call._TRIAL_ROWS", 10)
    monkeypatch.setattr("gfnn_fast.io.read.streaming.BLOCK_BYTES", 1000)
    path = write("e.csv", "".join(f"a{n},a{n + 1},0.5\n" for n in range(1000)))
    with asks("The counts are those of the first") as refusal:
        gf.read_graph(path)
    rows = int(re.search(r"first (\d+) rows", str(refusal.value))[1])
    assert {answer[1:] for answer in refusal.value.answers} == {(rows + 1, rows)}


def test_an_empty_end_beside_the_code_of_namibia(write):
    with asks("missing_ends=True, ids_as_typed=True  gives 4 nodes, 2 edges"):
        gf.read_graph(write("e.csv", "from,to\nUS,NA\nNA,DE\nFR,\n"))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('from,to\n"1,000","1,001"\n"1,001",999\n', {"ids_as_typed": True}, (3, 2)),
        ("6 5\n0 1\n0 2\n1 3\n1 4\n2 5\n", {"skip_rows": 1}, (6, 5)),
        ("4 4\n1 2\n2 3\n3 4\n4 1\n", {"skip_rows": 1}, (4, 4)),
        ("2 1 3 4\n1 2\n3 4 2\n", {"format": "adjacency-list"}, (4, 4)),
        ("4\n1 2 3 4\n2 1 3\n3 1 2\n4 1\n", {"skip_rows": 1, "format": "adjacency-list"}, (4, 4)),
        (
            "".join(f"{n // 3} {n % 5} {1000 + n % 90}\n" for n in range(300)),
            {"source_column": 1, "target_column": 3, "unweighted": True},
            (190, 300),
        ),
        ("source,target,weight\na,b,1\nb,a,2\n", {"directed": True}, (2, 2)),
        (
            ",i,j,t\n" + "".join(f"{n},{n % 3},{(n + 1) % 3},{n // 3}\n" for n in range(300)),
            {"source_column": "i", "target_column": "j"},
            (3, 3),
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_right_reading_of_some_text_is_offered(write, text, options, expected):
    with pytest.raises(DataError) as refusal:
        gf.read_graph(write("e.txt", text))
    assert (options, *expected) in refusal.value.answers


def test_metis_under_another_suffix_is_not_offered_as_an_adjacency_list(write):
    with pytest.raises(DataError) as refusal:
        gf.read_graph(write("g.txt", "4 4\n2 3 4\n1 3\n1 2\n1\n"))
    assert not refusal.value.answers


def test_matrix_market_without_its_banner_is_a_list_under_a_count(write):
    with asks("skip_rows=1  gives 4 nodes, 3 edges"):
        gf.read_graph(write("g.mtx", "4 4 3\n2 1\n3 2\n4 3\n"))


def test_whole_weights_are_not_offered_as_an_end(write):
    lines = [f"{i} {j} {(i * 37 + j * 11) % 50 + 1}\n" for i in range(30) for j in range(i)]
    with pytest.raises(DataError) as refusal:
        gf.read_graph(write("e.txt", "".join(lines)))
    assert not any("source_column" in answer.options for answer in refusal.value.answers)
