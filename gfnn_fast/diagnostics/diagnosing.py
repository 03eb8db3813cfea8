"""Runs all the diagnostics in one call, so that they share their passes over the graph."""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gfnn_fast._support.blas import single_threaded_blas
from gfnn_fast._support.features import feature_matrix
from gfnn_fast._support.progress import Progress, reporting
from gfnn_fast._support.resources import require_memory
from gfnn_fast.data import Dataset
from gfnn_fast.diagnostics.diagnosis import Diagnosis
from gfnn_fast.diagnostics.direction import find_direction, reconciled
from gfnn_fast.diagnostics.energy import Analyser, Energy
from gfnn_fast.diagnostics.evidence import find_evidence, score_evidence, with_evidence
from gfnn_fast.diagnostics.inputs import (
    PRINCIPAL_COMPONENTS,
    Components,
    beyond_the_merged_graph,
    far_and_near,
    reduced_features,
)
from gfnn_fast.diagnostics.judge import Judge, Lead
from gfnn_fast.diagnostics.labels import LabelEdges, LabelSmoothness, known_labels, labels_of_split
from gfnn_fast.diagnostics.neighbourhoods import DirectionScores, both_ways, score_directions
from gfnn_fast.diagnostics.prediction import DEGREE, Scores, score_filters
from gfnn_fast.diagnostics.spectra import measure_spectra
from gfnn_fast.diagnostics.verdict import decide, favoured_family, without_evidence
from gfnn_fast.features.directions import either_way, oriented
from gfnn_fast.features.edge_weights import typical_weight
from gfnn_fast.features.source import Scene
from gfnn_fast.features.workspace import Array, Workspace
from gfnn_fast.graph import Graph, check_graph
from gfnn_fast.graph.joining import in_node_order

TRUSTED_SKILL = 0.4  # Raw features with this much skill may stand in for the missing labels.

# The memory check allows for five copies of each of the five measured blocks, in float32, and for
# the copies of the adjacency matrix from which the edges between known labels are picked.
BLOCKS_IN_MEMORY = 5 * 5
BYTES_PER_VALUE = 4
BYTES_PER_STORED_EDGE = 24
BYTES_PER_DIRECTED_EDGE = 48  # A copy with random directions is built, and held both ways round.

SCORING_PROGRESS = 2 * DEGREE  # Progress is shown in hops, and scoring is counted as this many.


class _Judged(NamedTuple):
    """What the judge finds. `predicted` is the frequency of the labels that it predicts."""

    leads: dict[str, Lead]
    scores: Scores | None = None
    predicted: LabelSmoothness | None = None
    directions: DirectionScores | None = None


def diagnose(
    graph: Graph | Dataset,
    features: Any = None,
    labels: ArrayLike | None = None,
    known: ArrayLike | None = None,
    *,
    split: int = 0,
    gamma: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = False,
) -> Diagnosis:
    """Say whether the graph helps, and which filter it needs. This is what `gfnn inspect` runs.

    A directed graph has no real spectrum. So frequencies and filters are measured on its undirected
    view, and the result's `direction` says what the directions add.

    Args:
        graph: A `Dataset`, of which the training and validation labels are read. Or a `Graph`,
            together with the next three arguments.
        features: A row for each node, or None. A pandas index of node ids is joined by id, here
            and in the next two.
        labels: A class number, a row of 0 and 1, or a value with fractions for each node.
        known: The positions, or a mask, of the nodes whose labels may be read. Leave the test
            nodes out of it.
        split: The number of the `Dataset`'s split to use.
        gamma: The weight of the loop that is added to every node.
        seed: The seed of all sampling.
        threads: The most threads to use. By default, all that are available.
        progress: True for a bar, or a function that takes the fraction done.

    Examples:
        >>> data = gf.load_dataset("ba-high")
        >>> gf.diagnostics.diagnose(data).verdict.kind
        'high-pass'
    """
    rule = None
    if isinstance(graph, Dataset):
        if not (features is None and labels is None and known is None):
            raise TypeError("a Dataset has its own features and labels; pass it alone")
        labels, known, _, rule = labels_of_split(graph, split)
        features, graph = graph.features, graph.graph
    elif labels is None or known is None or split != 0:
        raise TypeError("pass a Dataset, or a graph with features, labels and the known nodes")
    check_graph(graph)
    features, labels = in_node_order(graph, features=features, labels=labels)
    visible = known_labels(graph, labels, known)
    undirected = oriented(graph, either_way(graph))
    analyser = Analyser(undirected, gamma, None, seed, threads)
    x = np.empty((graph.num_nodes, 0)) if features is None else features
    x = feature_matrix(x, graph.num_nodes)
    _require_memory(graph, analyser, x.shape[1])
    rows, workspace = np.arange(graph.num_nodes), Workspace(threads=threads)
    scene = Scene(graph, x, rows, None, workspace, typical_weight(graph))
    with (
        single_threaded_blas(),  # The workspace shares out the work, as it does in a fit.
        reporting(progress, "Inspecting", analyser.hops + SCORING_PROGRESS) as advance,
    ):
        components, sketch = reduced_features(scene, analyser.columns, analyser.rng)
        spectra = measure_spectra(analyser, sketch, visible, advance)
        edges = LabelEdges(undirected, visible)
        smoothness = _smoothness(edges, analyser.rng)
        judged, verdict = _Judged({}), without_evidence(graph, visible)
        if verdict is None:
            judge = Judge(visible, analyser.rng, rule)
            judged = _judge(scene, analyser, judge, components, spectra.features, smoothness)
            verdict = decide(judged.scores, smoothness, judged.predicted)
        advance(SCORING_PROGRESS)
    direction = None
    if graph.is_directed:
        direction = find_direction(graph, judged.directions)
        verdict = reconciled(verdict, direction)
    evidence = find_evidence(judged.leads, verdict)
    return Diagnosis(
        evidence=evidence,
        verdict=with_evidence(verdict, evidence),
        gamma=float(gamma),
        known=visible.nodes.size,
        counts=dict(zip(visible.classes.tolist(), visible.counts.tolist(), strict=True)),
        quotients=edges.quotients(gamma),
        labels=smoothness,
        predicted_labels=judged.predicted,
        scores=judged.scores,
        density=spectra.density,
        feature_energy=spectra.features,
        label_energy=spectra.labels,
        shuffled_energy=spectra.shuffled_labels,
        returns=spectra.returns,
        returns_stderr=spectra.returns_stderr,
        denoising=spectra.denoising,
        direction=direction,
    )


def _judge(
    scene: Scene,
    analyser: Analyser,
    judge: Judge,
    features: Components | None,
    energy: Energy | None,
    smoothness: LabelSmoothness | None,
) -> _Judged:
    """Score the filters, the directions and the kinds of evidence. `energy` is the features'."""
    scene = replace(scene, labels=judge.shown)
    scores = predicted = directions = None
    own, smoothed, ways = [], list[Array](), []
    if features is not None and energy is not None:
        own = [features.values[judge.nodes]]
        scores, smoothed = score_filters(analyser, judge, features.values, energy)
        if favoured_family(smoothness) is None and scores.raw.skill >= TRUSTED_SKILL:
            guesses = known_labels(scene.graph, judge.predict(features.values), None)
            predicted = _smoothness(LabelEdges(analyser.graph, guesses), analyser.rng)
    if not scene.graph.is_symmetric:
        ways = both_ways(scene, judge, features)
        directions = score_directions(scene, judge, features, ways, analyser.rng)
    view = far_and_near(scene, judge.nodes, smoothed)
    typed = (
        beyond_the_merged_graph(scene, judge.nodes, judge.nodes[judge.halves[-1]])
        if judge.halves
        else {}
    )
    leads = score_evidence(judge, own, view, ways, scores, directions, typed)
    return _Judged(leads, scores, predicted, directions)


def _require_memory(graph: Graph, analyser: Analyser, feature_columns: int) -> None:
    columns = min(feature_columns, PRINCIPAL_COMPONENTS) + BLOCKS_IN_MEMORY * analyser.columns
    for_nodes = BYTES_PER_VALUE * graph.num_nodes * columns
    for_edges = BYTES_PER_STORED_EDGE * analyser.graph.indices.size
    if not graph.is_symmetric:
        for_edges += BYTES_PER_DIRECTED_EDGE * graph.num_edges
    require_memory(for_nodes + for_edges, "the diagnosis", "inspect a subgraph")


def _smoothness(edges: LabelEdges, rng: np.random.Generator) -> LabelSmoothness | None:
    frequency = edges.frequency()
    return None if frequency is None else edges.smoothness(frequency, rng)
