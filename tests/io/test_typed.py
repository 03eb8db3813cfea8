"""Several types of node and several relations, from several tables or from one."""

import json
import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gfnn_fast as gf
from gfnn_fast.datasets import DataError, read_graph, read_tables
from gfnn_fast.schema import Schema
from tests.io.test_build import TIGHT, assert_same
from tests.io.views import asks, classes, dense, listed_rows, rows, weights

BY, IN, CITES = ("paper", "by", "author"), ("paper", "in", "venue"), ("paper", "cites", "paper")
WRITTEN = [("by", f"paper:{p}", f"author:{a}") for p, a in ((0, 1), (1, 1), (2, 0))]


@pytest.fixture
def tables(write):
    return {
        BY: write("pa.csv", "author_id,paper_id\n1,0\n1,1\n0,2\n"),
        IN: write("pv.txt", "0\t5\n1\t5\n2\t9\n"),
    }


@pytest.fixture
def nodes(write):
    return {
        "author": write("a.csv", "id,age,area\n1,30,db\n0,50,ai\n2,,db\n"),
        "venue": write("v.csv", "id;age\n9;1,5\n5;2,5\n"),
    }


def random_frames(seed, size):
    """A frame for each relation, with repeats and loops. Only some have weights or values."""
    rng = np.random.default_rng(seed)
    ids = {
        "paper": rng.permutation(900)[:200],
        "author": np.array([f"a{n}" for n in range(90)]),
        "venue": np.arange(7),
    }
    frames = {
        one: pd.DataFrame(
            {end: rng.choice(ids[t], size) for end, t in (("source", one[0]), ("target", one[2]))}
        )
        for one in (BY, IN, CITES, ("author", "reviews", "paper"))
    }
    frames[BY]["weight"] = rng.integers(0, 9, size) / 4
    frames[IN]["tone"] = rng.choice(["calm", "Loud", "loud", ""], size)
    frames[CITES]["tone"] = rng.choice(["wry", "calm"], size)
    frames[CITES]["gain"] = rng.integers(-9, 9, size) / 2
    return frames


def test_each_type_has_its_own_ids_and_columns(tables, nodes):
    data = read_tables(tables, nodes, label="area")
    assert (data.graph.node_types, data.graph.relations) == (("paper", "author", "venue"), (BY, IN))
    assert listed_rows(data.graph)[:3] == WRITTEN
    assert data.graph.node_ids[data.graph.nodes_of("author")].tolist() == [
        "author:1",
        "author:0",
        "author:2",
    ]
    assert data.encoding.feature_names[3:] == ("author:age", "venue:age")
    found = {node: row[3:] for node, row in rows(data).items()}
    assert (found["author:0"], found["venue:9"], found["paper:1"]) == ([50, 2], [40, 1.5], [40, 2])
    labelled = {node: name for node, name in classes(data).items() if name}
    assert labelled == {"author:1": "db", "author:0": "ai", "author:2": "db"}


@pytest.mark.parametrize("role", ["nodes", "features"])
def test_the_columns_of_one_type_are_constant_for_the_others(role):
    edges = {BY: pd.DataFrame({"paper": np.arange(60), "author": np.arange(60) // 2})}
    table = pd.DataFrame({"id": range(30), "age": [np.nan, *range(29)], "city": [*"xyz"] * 10})
    data = read_tables(edges, **{role: {"author": table}})
    names, x = data.encoding.feature_names, dense(data.features)
    assert not np.ptp(x[data.graph.nodes_of("paper")], axis=0).any()
    assert np.flatnonzero(x[:, names.index("author:age is missing")]).tolist() == [60]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_every_relation_and_the_merged_graph_against_pandas(seed, directed):
    frames = random_frames(seed, 500)
    graph = read_graph(frames, merge="sum", directed=directed)
    merged = np.zeros((graph.num_nodes,) * 2)
    for relation, frame in frames.items():
        ends = [
            graph.index_of([f"{relation[n]}:{x}" for x in frame[end]])
            for n, end in ((0, "source"), (2, "target"))
        ]
        own = np.zeros_like(merged)
        np.add.at(own, tuple(ends), frame.get("weight", 1))
        np.fill_diagonal(own, 0)
        merged += own if directed else own + own.T
        block = np.ix_(graph.nodes_of(relation[0]), graph.nodes_of(relation[2]))
        np.testing.assert_array_equal(graph.to_scipy(relation).toarray(), own[block])
    np.testing.assert_array_equal(graph.to_scipy().toarray(), merged)


@pytest.mark.parametrize("seed", range(6))
def test_a_built_file_equals_a_whole_read(tmp_path, seed):
    rng, frames, paths = np.random.default_rng(seed), random_frames(seed, 3000), {}
    frames[CITES]["kind"] = rng.choice(["doubts", "cites", "uses"], 3000)
    frames[CITES]["type"] = rng.choice(["Directed", "Undirected"], 3000)
    for relation, frame in frames.items():
        paths[relation] = tmp_path / relation[1]
        if rng.random() < 0.5:
            frame.to_parquet(paths[relation])
        else:
            frame.to_csv(paths[relation], index=False, sep=rng.choice([*",;\t"]))
    options = {"merge": rng.choice(["sum", "max"]).item(), "directed": bool(seed % 2)}
    options |= {"edge_columns": ["tone", "gain"], "self_loops": ["drop", "keep"][seed % 3 > 0]}
    options |= {"relation_column": "kind"} if seed > 1 else {}
    built = gf.build_graph(paths, tmp_path / "g.graph", memory=TIGHT, **options)
    for whole in read_graph(frames, **options), read_graph(tmp_path / "g.graph"):
        assert_same(built, whole)
        assert (built.node_types, built.relations) == (whole.node_types, whole.relations)
        assert listed_rows(built) == listed_rows(whole)
        np.testing.assert_array_equal(built.types.table.weights, whole.types.table.weights)


def test_a_build_keeps_its_rows_out_of_memory(tmp_path):
    rng, size, bound = np.random.default_rng(0), 400_000, 4_000_000
    frame = pd.DataFrame(rng.integers(2000, size=(size, 3)), columns=["source", "target", "gain"])
    frame.to_csv(path := tmp_path / "e.csv", index=False)
    tracemalloc.start()
    graph = gf.build_graph(
        {BY: path, CITES: path}, tmp_path / "g.graph", memory=bound, edge_columns="gain"
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bound < graph.types.table.nbytes / 3


@pytest.mark.parametrize(
    "text",
    [
        "paperId,authorId\n0,1\n1,1\n2,0\n",
        "authors,papers\n1,0\n1,1\n0,2\n",
        "year,author,rank,paper_id\n1999,1,1,0\n2004,1,2,1\n2001,0,1,2\n",
        "first_author,work\n1,0\n1,1\n0,2\n",
        "target,source\n1,0\n1,1\n0,2\n",
        "x,y\n0,1\n1,1\n2,0\n",
        "0 1\n1 1\n2 0\n",
    ],
)
def test_the_ends_follow_their_headers_and_else_their_order(write, text):
    assert listed_rows(read_graph({BY: write("e.csv", text)})) == WRITTEN


def test_a_table_under_the_wrong_relation_is_refused(tables, write):
    with asks("paper:in:venue", "headed 'author_id'"):
        read_graph({BY: tables[BY], IN: tables[BY]})


def test_an_option_applies_to_the_tables_that_have_its_column(tables, write):
    tables[CITES] = write("c.csv", "year,one,other,n\n1999,1,0,3\n2001,2,0,4\n")
    graph = read_graph(tables, source_column="one", target_column="other", weight_column="n")
    assert Counter(weights(graph).values()) == {1: 6, 3: 1, 4: 1}
    assert graph.to_scipy(CITES)[2, 0] == 4
    for option in "weight_column", "source_column", "relation_column", "edge_columns":
        with asks("no relation's table has the column 'm'", option):
            read_graph(tables, **{option: "m"})


def test_the_answer_about_one_table_leaves_the_others_alone(write):
    tables = {
        BY: write("a.txt", "0 1 0.5\n1 1 2\n"),
        IN: write("b.csv", "paper,venue,year\n0,5,1999\n"),
    }
    assert sorted(weights(read_graph(tables, weight_column=3)).values()) == [0.5, 1, 2]
    tables = {
        BY: write("a.csv", "work,who\nkim,ann\nlot,bo\n"),
        IN: write("b.txt", "kim 4\nlot 6\n"),
    }
    with asks("a.csv", "header=True"):
        read_graph(tables)
    assert read_graph(tables, header=True).num_edges == 4
    with asks("a.csv", "c.csv", "one answer serves them all"):
        read_graph(tables | {IN: write("c.csv", "kim,oslo\nlot,rome\n")})


@pytest.mark.parametrize("form", ["sparse", "dense", "npz", "mtx"])
def test_a_relation_may_be_a_matrix(tables, tmp_path, form):
    matrix = np.array([[0, 2.5, 0], [0, 1, 0], [3, 0, 0], [0, 0, 0]])
    given = {"dense": matrix, "sparse": sp.csr_matrix(matrix)}.get(form, tmp_path / f"m.{form}")
    sp.save_npz(tmp_path / "m.npz", sp.csr_array(matrix))
    (tmp_path / "m.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n4 3 3\n1 2 2.5\n2 2 1\n3 1 3\n"
    )
    graph = read_graph(tables | {BY: given})
    np.testing.assert_array_equal(graph.to_scipy(BY).toarray(), matrix)
    assert graph.to_scipy(IN).toarray().tolist() == [[1, 0], [1, 0], [0, 1], [0, 0]]


def test_the_rows_of_a_matrix_must_be_the_ids_of_its_type(write):
    matrix = sp.csr_array(np.eye(3, 4))
    graph = read_graph({BY: matrix, IN: write("v.txt", "1 5\n3 5\n")})
    assert listed_rows(graph)[::4] == [("by", "paper:1", "author:0"), ("in", "paper:3", "venue:5")]
    with asks("3 nodes of the type 'paper'", "not its row numbers"):
        read_graph({BY: matrix, IN: write("v.csv", "paper,venue\np1,5\n")})
    with asks("differ in their number of 'paper' nodes"):
        read_graph({BY: matrix, IN: matrix.T})
    with asks("must be square"):
        read_graph({CITES: matrix})
    with asks("may be a matrix or list the ends"):
        read_graph({BY: np.array([[0, 1], [2, 1], [3, 0]])})


def test_where_the_rows_of_a_matrix_count_from(write):
    tables = {BY: sp.csr_array(np.eye(3)), IN: write("v.txt", "1 5\n2 5\n")}
    nodes = {"paper": pd.DataFrame({"id": [0, 1, 2]}), "author": pd.DataFrame({"id": [3, 2, 1]})}
    assert listed_rows(read_graph(tables, nodes=nodes))[0] == ("by", "paper:0", "author:1")
    with asks("count_from=1"):
        read_graph(tables, nodes={"paper": nodes["author"]})
    banner = "%%MatrixMarket matrix coordinate pattern general\n"
    with asks("count_from=0", "count_from=1"):
        read_graph(tables | {BY: write("m.mtx", banner + "3 3 1\n1 1\n")})
    with asks("has 4 rows", "a matrix for 3 such nodes"):
        read_tables(tables, features={"author": np.eye(4)})


def test_tables_that_share_no_id_of_a_type(tables, write):
    names = write("v.csv", "paper,venue\nkim,5\n")
    with asks("shares no id of the type 'paper'", "spell the ids alike"):
        read_graph(tables | {IN: names})
    every = {"paper": pd.DataFrame({"id": ["kim", 0, 1, 2]})}
    assert read_graph(tables | {IN: names}, nodes=every).num_edges == 4
    (note,) = read_graph(tables | {IN: write("v.txt", "7 5\n")}).reading.notes
    assert "shares no id" in note


def test_each_relation_takes_the_sheet_of_its_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "b.xlsx") as book:
        for number, name in enumerate(["Likes", "hates"]):
            pd.DataFrame({"from": [number], "to": [7]}).to_excel(book, sheet_name=name, index=False)
    graph = read_graph({("u", "hates", "u"): path, ("u", "likes", "u"): path})
    assert listed_rows(graph) == [("hates", 1, 7), ("likes", 0, 7)]


def test_a_symmetric_matrix_is_not_summed_with_its_mirror_image():
    matrix = sp.csr_array([[0, 2, 0], [2, 0, 5], [0, 5, 0]])
    graph = read_graph({CITES: matrix}, merge="sum")
    assert graph.node_ids.tolist() == [0, 1, 2]
    for found in graph.to_scipy(), graph.to_scipy(CITES):
        np.testing.assert_array_equal(found.toarray(), matrix.toarray())


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_arrays_of_the_types_stand_side_by_side(tables, nodes, form):
    of_papers, of_authors = np.arange(1.0, 9).reshape(4, 2), np.arange(1.0, 10).reshape(3, 3)
    features = {"paper": form(of_papers), "author": of_authors}
    labels = {"paper": np.array([0, 1, 1, 0]), "author": np.array([1, 2, 2])}
    data = read_tables(
        tables, {"author": nodes["author"]}, None, features, label_file=labels, ignore="*"
    )
    assert sp.issparse(data.features) == (form is sp.csr_array)
    expected = np.zeros((9, 5))
    expected[:4, 3:], expected[4:7, :3] = of_papers, of_authors
    np.testing.assert_array_equal(dense(data.features), expected)
    assert rows(data)["author:1"][:3] == [1, 2, 3]  # It is the first row of the node table.
    assert data.labels.tolist() == [0, 1, 1, 0, 1, 2, 2, -1, -1]


def test_like_reads_dictionaries_in_any_order(tables, nodes, write):
    nodes["paper"] = write("p.csv", "key,id,pages\n0,2,8\n1,0,9\n2,1,4\n")
    features, labels = {"venue": np.eye(2), "author": np.ones((3, 1))}, {"venue": np.arange(2)}
    data = read_tables(
        tables, nodes, None, features, label_file=labels, id_column=["id", "id", "key"]
    )
    stored = json.loads(json.dumps(data.reading.to_dict()))
    assert Schema.from_dict(stored) == data.reading
    turned = [dict(reversed(one.items())) for one in (tables, nodes, features)]
    short = Schema.from_dict(data.reading.without_details().to_dict())
    for like in data.reading, replace(short, encoding=data.encoding):
        again = read_tables(*turned[:2], features=turned[2], like=like)
        assert (again.graph.node_types, rows(again)) == (data.graph.node_types, rows(data))
    with asks("1 for 'author', 2 for 'venue'", "2 for 'author', 1 for 'venue'"):
        read_tables(
            tables,
            nodes,
            features={"venue": np.ones((2, 1)), "author": np.ones((3, 2))},
            like=short,
        )


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"nodes": {"autor": pd.DataFrame({"id": [0, 1]})}}, "types are 'paper', 'author'"),
        ({"features": {"autor": np.ones((2, 3))}}, "given for the node type 'autor'"),
        ({"features": np.ones((3, 2))}, r"give it as in \{'paper': ...\}"),
        ({"features": {"paper": np.ones((2, 3))}}, "are not its row numbers"),
        ({"nodes": pd.DataFrame({"id": [0, 1]})}, "may be about the side 'paper' or 'author' or"),
        ({"nodes": {"author": pd.DataFrame({"id": [0, 5]})}}, r"pa.csv names .*'author:1'"),
        ({"nodes": {"venue": pd.DataFrame({"x": 1, "y": 2, "id": [5, 9]})}, "label": 2}, "headers"),
        (
            {"label_file": {"author": np.arange(2), "paper": pd.DataFrame({"id": [0], "y": 1})}},
            "alike",
        ),
        ({"bipartite": True}, "bipartite= does not apply"),
        ({"relation": "of"}, "no relation 'of', but 'by', 'in'"),
    ],
)
def test_refusals(tables, inputs, message):
    with pytest.raises(DataError, match=message):
        read_tables(tables, **inputs)


def test_a_list_or_one_table_serves_many_types(tables, nodes, write):
    expected = rows(read_tables(tables, nodes, ignore="area"))
    named = [write(f"{name}s.csv", path.read_text()) for name, path in reversed(nodes.items())]
    assert rows(read_tables(tables, named, ignore="area")) == expected
    labels = write("y.csv", "side,id,y\nvenue,5,a\nauthor,0,b\npaper,0,c\n")
    found = {k: v for k, v in classes(read_tables(tables, label_file=labels)).items() if v}
    assert found == {"venue:5": "a", "author:0": "b", "paper:0": "c"}


def test_a_graph_file_takes_a_table_for_each_type(tables, nodes, tmp_path):
    gf.build_graph(tables, path := tmp_path / "g.graph", nodes=nodes)
    data, expected = (read_tables(one, nodes, label="area") for one in (path, tables))
    assert (rows(data), classes(data)) == (rows(expected), classes(expected))
    assert listed_rows(data.graph) == listed_rows(expected.graph)
    part = read_graph(path, relation="by")
    assert (listed_rows(part), part.num_edges, part.num_nodes) == (WRITTEN, 3, 8)
    with pytest.raises(ValueError, match="is an input"):
        gf.build_graph(tables, nodes["venue"], nodes=nodes)


def test_one_relation_without_a_name_needs_no_table(tables):
    two_sided = read_graph(tables[BY], bipartite=True)
    same = read_graph({("author", "to", "paper"): tables[BY]})
    assert_same(two_sided, same)
    assert two_sided.relations == same.relations
    assert two_sided.types.table is same.types.table is None


@pytest.mark.parametrize("header", ["", "customer,item\n", "buyer,good\n"])
def test_like_keeps_the_names_of_two_sides(write, header):
    earlier = read_graph(write("e.csv", "user_id,item_id\n1,7\n"), bipartite=True).reading
    graph = read_graph(write("f.csv", header + "2,8\n"), like=earlier)
    assert graph.node_ids.tolist() == ["user:2", "item:8"]
    graph = read_graph(path := write("f.csv", "items,buyer\n8,2\n"), like=earlier)
    assert graph.node_ids.tolist() == ["user:2", "item:8"]
    graph = read_graph(path, like=earlier, source_column=1, target_column=2)
    assert graph.node_ids.tolist() == ["items:8", "buyer:2"]


def test_a_two_sided_file_of_release_0_2_0(tmp_path):
    ids = ["user:1", "user:2", "item:1"]
    gf.Graph.from_edges([0, 1], [2, 2], node_ids=ids).save(path := tmp_path / "g.graph")
    assert read_graph(path).sides == ()
    assert read_graph(path, bipartite=True).nodes_of("item").tolist() == [2]


@pytest.mark.parametrize("bipartite", [False, True])
def test_a_column_of_relations_against_pandas(tmp_path, bipartite):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers((0, 0, 40), (40, 300, 80), (2000, 3))).map("n{}".format)
    source, target = ("left:", "right:") if bipartite else ("", "")
    expected = sorted((r, source + s, target + t) for s, r, t in frame.itertuples(index=False))
    for shuffled in frame, frame.sample(frac=1, random_state=0):
        shuffled.to_csv(path := tmp_path / "t.tsv", sep="\t", header=False, index=False)
        options = {"source_column": 1, "relation_column": 2, "target_column": 3}
        graph = read_graph(path, bipartite=bipartite, **options)
        assert [one[1] for one in graph.relations] == sorted({*frame[1]})
        assert sorted(listed_rows(graph)) == expected
    part = read_graph(path, like=graph.reading, relation=["n7", "n12"])
    assert sorted(listed_rows(part)) == [row for row in expected if row[0] in ("n7", "n12")]


def test_a_refusal_about_triples_offers_the_relations(write):
    text = "cat is_a animal\ndog is_a animal\ndog chases cat\ncat chases mouse\nmouse is_a animal\n"
    with asks("relation_column=2") as refusal:
        read_graph(path := write("t.txt", text))
    (options,) = (
        one.options for one in refusal.value.answers if one.options.get("relation_column") == 2
    )
    assert listed_rows(read_graph(path, **options))[0] == ("chases", "dog", "cat")
    with asks("data row 2", "is an empty relation"):
        read_graph(write("t.csv", "head,how,tail\na,x,b\nb,,c\n"), relation_column="how")
    path = write("t.csv", "head,how,tail\na,owes,b\nb,Owes,c\n")
    assert "kept apart 1 relations" in str(read_graph(path, relation_column="how").reading)
    with asks("names no relations"):
        read_graph(write("t.csv", "head,how,tail\na,x,b\n"), relation="x")


@pytest.mark.parametrize("directed", [False, True])
def test_edges_without_a_direction_go_both_ways_in_the_table(write, directed):
    text = '*Vertices 3\n*Arcs :1 "owes"\n1 2 4\n*Edges :2 "knows"\n2 3 5\n'
    graph = read_graph(write("g.net", text), directed=directed, merge="sum")
    assert listed_rows(graph) == [("knows", 2, 3), ("knows", 3, 2), ("owes", 1, 2)]
    assert graph.to_scipy().toarray().tolist() == [[0, 4, 0], [4 * (not directed), 0, 5], [0, 5, 0]]
    assert not graph.cleaning.repeats_merged


def test_the_relations_of_sif(write):
    path = write("g.sif", "a pp b c\nb pd c\nd\n")
    assert listed_rows(read_graph(path)) == [("pd", "b", "c"), ("pp", "a", "b"), ("pp", "a", "c")]
    assert weights(read_graph(path, relation="pd")) == {("b", "c"): 1}


def test_like_holds_each_relation_to_its_weights():
    by = pd.DataFrame({"paper": [0], "author": [0], "weight": [2]})
    bare, cites = pd.DataFrame({"paper": [0], "venue": [0]}), pd.DataFrame({"from": [0], "to": [1]})
    tables = {BY: by, IN: bare.assign(weight=3), CITES: cites}
    like = Schema.from_dict(read_graph(tables).reading.without_details().to_dict())

    def found(changes, **options):
        return sorted(weights(read_graph(tables | changes, like=like, **options)).values())

    with asks("paper:in:venue", "lacks the weights", "'weight'", "unweighted=True"):
        found({IN: bare})
    assert found({IN: bare}, unweighted=True) == [1, 1, 1]
    assert found({IN: bare.assign(n=5)}, weight_column="n") == [1, 2, 5]
    assert found({IN: sp.csr_array([[4], [0]])}) == [1, 2, 4]
    assert found({CITES: cites.assign(weight=9)}) == [1, 2, 3]
    assert found({CITES: cites.assign(weight=9)}, weight_column="weight") == [2, 3, 9]


@pytest.mark.parametrize(
    ("types", "header"),
    [
        (("people", "companies"), ("person_id", "company_id")),
        (("addresses", "branches"), ("addressId", "branchId")),
        (("category", "movie"), ("categories", "movies")),
    ],
)
def test_a_type_is_found_in_the_singular_and_the_plural(types, header):
    frame = pd.DataFrame({header[1]: [7], header[0]: [3]})
    graph = read_graph({(types[0], "at", types[1]): frame})
    assert listed_rows(graph) == [("at", f"{types[0]}:3", f"{types[1]}:7")]


def test_words_show_that_the_ends_of_a_table_are_swapped(write):
    turned, venues = write("pa.txt", "ann p0\nbo p1\nann p2\n"), write("pv.txt", "p0 4\np1 4\n")
    with asks("pa.txt", "'p0'", "author:by:paper"):
        read_graph({BY: turned, IN: venues}, header=False)
    assert len(read_graph({BY[::-1]: turned, IN: venues}, header=False).nodes_of("paper")) == 3
