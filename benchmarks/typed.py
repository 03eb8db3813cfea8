"""Print the tables of docs/accuracy.md on typed graphs and edge columns. Exit 1 at a missed floor.

GFNN_TEST_DATA=folder python -m benchmarks.typed [--model quick] [--runs 10]
"""

import argparse
import os
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import average_precision_score

import gfnn_fast as gf
from benchmarks import accuracy
from gfnn_fast.learning import NodeClassifier, evaluate

FOLDER = Path(os.environ.get("GFNN_TEST_DATA", ""))
BY = "paper", "by", "author"
# The labelled type, the file of each relation, that of each type's features, and the floor.
TYPED = {
    "dblp": (
        "author",
        {BY: "pa.txt", ("paper", "in", "venue"): "pc.txt", ("paper", "has", "term"): "pt.txt"},
        {"author": "a_feat.npz", "paper": "p_feat.npz"},
        94,
    ),
    "acm": (
        "paper",
        {BY: "pa.txt", ("paper", "on", "subject"): "ps.txt"},
        {"paper": "p_feat.npz"},
        91,
    ),
}
WITH_WORDS = ("cora", "blog")
# The shares of all ratings at the date of training, at that of prediction, and at the end.
PERIODS = [(0.3, 0.45, 0.6), (0.4, 0.55, 0.7), (0.5, 0.65, 0.8), (0.6, 0.8, 1), (0.7, 0.85, 1)]


def published(name: str) -> gf.Dataset:
    labelled, relations, features, _ = TYPED[name]
    folder = FOLDER / "typed" / name
    data = gf.read_tables(
        {relation: folder / file for relation, file in relations.items()},
        features={kind: folder / file for kind, file in features.items()},
        label_file={labelled: folder / "labels.npy"},
    )
    parts = (np.load(folder / f"{part}_20.npy") for part in ("train", "val", "test"))
    nodes = data.graph.nodes_of(labelled)
    return replace(data, splits=[gf.Split(*(nodes[part] for part in parts))])


def words_as_nodes(name: str) -> gf.Dataset:
    """A plain data set as a typed one without features, in which each word is a node."""
    data = accuracy.load(name, FOLDER)
    links, words = sp.triu(data.graph.to_scipy()), sp.csr_array(data.features) != 0
    graph = gf.Graph.from_scipy({("text", "links", "text"): links, ("text", "has", "word"): words})
    labels = np.append(data.labels, np.full(data.num_features, -1))
    return gf.Dataset(graph, np.empty((graph.num_nodes, 0)), labels, data.splits[:1])


def bare(data: gf.Dataset) -> gf.Dataset:
    return gf.Dataset(data.graph, np.empty((data.graph.num_nodes, 0)), data.labels, data.splits)


def typed_and_merged(name: str, data: gf.Dataset, model: str, runs: int) -> list[float]:
    """It prints a row, and returns the two mean scores."""
    merged = replace(data, graph=gf.Graph.from_scipy(data.graph.to_scipy()))
    done = [evaluate(one, model, runs=runs).runs for one in (data, merged)]
    scores = [[100 * run.test["accuracy"] for run in each] for each in done]
    cells = [f"{np.mean(each):.1f} ± {np.std(each):.1f}" for each in scores]
    seconds = np.median([run.seconds for run in done[0]])
    print(f"| {name} | {' | '.join(cells)} | {seconds:.1f} |", flush=True)
    return [float(np.mean(each)) for each in scores]


def snapshot(ratings: pd.DataFrame, now: float, end: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ratings so far, and for each person who is rated next, whether one of those is bad."""
    now, end = ratings.time.quantile([now, end])
    past, coming = ratings[ratings.time <= now], ratings[ratings.time.between(now, end, "right")]
    people = pd.DataFrame({"id": np.union1d(past.rater, past.rated)})
    is_bad = (coming.groupby("rated").rating.min() < 0).map({True: "bad", False: "good"})
    return past, people.assign(label=people.id.map(is_bad))


def aggregates(past: pd.DataFrame, people: pd.DataFrame) -> np.ndarray:
    aged = past.assign(age=past.time.max() - past.time)
    each = (
        aged.groupby(end)[["rating", "age"]].agg(["count", "sum", "mean", "min", "max"])
        for end in ("rated", "rater")
    )
    return pd.concat([one.reindex(people.id) for one in each], axis=1).to_numpy()


def bitcoin(period: tuple[float, float, float], model: str, runs: int) -> list[float]:
    """The average precision of our model, of the mean rating, and of two kinds of trees."""
    ratings = pd.read_csv(FOLDER / "bitcoin-otc.csv")
    (past, people), (later, next_) = snapshot(ratings, *period[:2]), snapshot(ratings, *period[1:])
    options = {"source_column": "rater", "target_column": "rated", "bipartite": False}
    data = gf.read_tables(past, people, edge_columns=["rating", "time"], directed=True, **options)
    new = gf.read_tables(later, next_[["id"]], like=data.reading)
    known, asked = people.label.notna().to_numpy(), next_.label.notna().to_numpy()
    x, new_x = aggregates(past, people)[known], aggregates(later, next_)[asked]
    y, wanted = people.label[known] == "bad", next_.label[asked] == "bad"
    scores = []
    for seed in range(runs):
        ours = NodeClassifier(model, seed=seed).fit(data, gf.Split(known, [], []))
        peers = (
            HistGradientBoostingClassifier(learning_rate=0.05, max_depth=4, random_state=seed),
            RandomForestClassifier(200, min_samples_leaf=5, random_state=seed),
        )
        with warnings.catch_warnings(action="ignore"):  # The later data has no labels to spread.
            risks = [ours.predict_proba(new, asked)[:, data.class_names.index("bad")]]
        risks += [-pd.Series(new_x[:, 2]).fillna(past.rating.median())]
        risks += [peer.fit(x, y).predict_proba(new_x)[:, 1] for peer in peers]
        scores.append([100 * average_precision_score(wanted, risk) for risk in risks])
    return list(np.mean(scores, axis=0))


def main() -> int:
    parser = argparse.ArgumentParser(description="Test scores on typed graphs and edge columns.")
    parser.add_argument("--model", choices=("auto", "quick"), default="auto")
    parser.add_argument("--runs", type=int, default=10)
    options, holds = parser.parse_args(), []
    job = options.model, options.runs
    print("| Data | Typed | Merged | Seconds a run |\n| --- | --- | --- | --- |")
    for name, (*_, floor) in TYPED.items():
        holds.append(typed_and_merged(name, published(name), *job)[0] >= floor)
    featureless = {f"{name}, no features": bare(published(name)) for name in TYPED}
    featureless |= {f"{name}, words as nodes": words_as_nodes(name) for name in WITH_WORDS}
    for name, data in featureless.items():
        typed, merged = typed_and_merged(name, data, *job)
        holds.append(typed >= merged)
    print("\n| Period | Ours | Mean rating | Boosting | Forest |\n| --- | --- | --- | --- | --- |")
    rows = {str(period): bitcoin(period, *job) for period in PERIODS}
    rows["Mean"] = list(np.mean(list(rows.values()), axis=0))
    for name, scores in rows.items():
        print(f"| {name} | {' | '.join(f'{score:.1f}' for score in scores)} |")
    return int(not (all(holds) and rows["Mean"][0] > rows["Mean"][1]))


if __name__ == "__main__":
    sys.exit(main())
