"""A scikit-learn transformer whose samples are nodes."""

from __future__ import annotations  # Otherwise help() spells out the long type aliases.

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gfnn_fast import filters
from gfnn_fast._engine.norms import Norm
from gfnn_fast._support.arguments import node_positions
from gfnn_fast.graph import Graph
from gfnn_fast.propagation import propagate


class GraphFilter(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer that turns node positions into those nodes' filtered features.

    Cross-validation shuffles and subsets samples, but a filter needs every row in place. So the
    transformer holds the features, and X is one column of node positions.

    Args:
        graph: The graph.
        features: A row for each node.
        filter: A filter, its text such as "low:2", or a list of those, whose results stand side by
            side.
        norm: The Laplacian: "rw", "sym" or "none", as for `gfnn_fast.propagate`.
        gamma: The weight of the loop that is added to every node.
    """

    def __init__(
        self,
        graph: Graph,
        features: Any,
        filter: filters.Filter | str | Sequence[filters.Filter | str] = "low:2",
        norm: Norm = "rw",
        gamma: float = 1.0,
    ) -> None:
        self.graph, self.features, self.filter = graph, features, filter
        self.norm, self.gamma = norm, gamma

    def __sklearn_clone__(self) -> Any:
        """Clones share the features, which a search would otherwise copy for every fit."""
        bare = copy.copy(self)
        bare.features = None
        return BaseEstimator.__sklearn_clone__(bare).set_params(features=self.features)

    def fit(self, X: ArrayLike | None = None, y: object = None) -> Self:
        """Filter all nodes once. No label is used, so this leaks nothing between folds."""
        listed = [self.filter] if isinstance(self.filter, filters.Filter | str) else self.filter
        bank = [filters.parse(each) if isinstance(each, str) else each for each in listed]
        results = propagate(self.graph, self.features, bank, self.norm, self.gamma)
        self.filtered_ = (
            results[0].reshape(len(results[0]), -1) if len(bank) == 1 else np.column_stack(results)
        )
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        nodes = np.asarray(X)
        if nodes.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"X must be one column of node positions, not shape {nodes.shape}; "
                "the features go to GraphFilter(graph, features)"
            )
        return np.asarray(self.filtered_[node_positions(nodes.ravel(), "X", self.graph.num_nodes)])

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.array([f"filtered{i}" for i in range(self.filtered_.shape[1])], object)
