"""Dense float64 references that share no code with the package."""

import numpy as np
import scipy.sparse as sp

from gfnn_fast import Graph


def random_graph(n, edges, seed, weighted=False):
    rng = np.random.default_rng(seed)
    ends = rng.integers(0, n, (2, edges))
    weights = rng.lognormal(0, 1, edges) if weighted else None
    return Graph.from_edges(*ends, weights, n, merge="max")


def row_scales(graph, norm, gamma):
    """s for which diag(s) @ Laplacian @ diag(1 / s) is symmetric."""
    augmented = graph.to_scipy().sum(axis=1) + gamma
    return (
        np.sqrt(np.where(augmented > 0, augmented, 1)) if norm == "rw" else np.ones(len(augmented))
    )


def sparse_laplacian(graph, norm="rw", gamma=1.0):
    adjacency = graph.to_scipy()
    laplacian = sp.diags_array(adjacency.sum(axis=1)) - adjacency
    inverse_root = sp.diags_array(1 / row_scales(graph, "rw", gamma))
    if norm == "rw":
        return inverse_root @ inverse_root @ laplacian
    return inverse_root @ laplacian @ inverse_root if norm == "sym" else laplacian


def directed_laplacian(matrix, norm="rw", gamma=1.0):
    """For a SciPy matrix whose entry (i, j) is the edge from i to j."""
    gathers, eye = sp.csr_array(matrix.T), sp.eye_array(matrix.shape[0])
    into, out_of = matrix.sum(axis=0), matrix.sum(axis=1)

    def inverse(degrees, power):
        total = degrees + gamma
        return sp.diags_array(np.where(total > 0, np.where(total > 0, total, 1) ** -power, 0))

    if norm == "sym":
        lone = sp.diags_array(1.0 * (into + out_of + gamma == 0))
        return eye - inverse(into, 0.5) @ (gathers + gamma * eye) @ inverse(out_of, 0.5) - lone
    plain = sp.diags_array(into) - gathers
    return inverse(into, 1.0) @ plain if norm == "rw" else plain


def dense_laplacian(graph, norm="rw", gamma=1.0):
    return sparse_laplacian(graph, norm, gamma).toarray()


def exact_eigenpairs(graph, norm="rw", gamma=1.0):
    """Of the symmetric form, so the vectors are orthonormal."""
    return np.linalg.eigh(dense_laplacian(graph, "sym" if norm == "rw" else norm, gamma))


def exact_filter(graph, x, response, norm="rw", gamma=1.0):
    values, vectors = exact_eigenpairs(graph, norm, gamma)
    scales = row_scales(graph, norm, gamma)
    matrix = (vectors * response(values.clip(min=0))) @ vectors.T
    return (matrix * scales / scales[:, None]) @ np.asarray(x, np.float64)


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / (np.linalg.norm(expected) or 1)
