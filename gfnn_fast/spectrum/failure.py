"""The error for a call that did not reach its answer, and what it tells the user."""

from gfnn_fast.graph import Graph
from gfnn_fast.spectrum.fourier import Spectrum

# Degrees that differ by more than this factor are named as the likely cause.
_WIDE_DEGREE_RATIO = 1e6


class ConvergenceError(ValueError, RuntimeError):
    """`eigenpairs` did not reach its answer. The message names the likely cause.

    Attributes:
        partial: The `Spectrum` that was reached. Its `residuals` say which pairs are good.
    """

    def __init__(self, message: str, partial: Spectrum) -> None:
        super().__init__(message, partial)
        self.partial = partial

    def __str__(self) -> str:
        return str(self.args[0])


def unfinished(
    graph: Graph, partial: Spectrum, tol: float, max_iterations: int
) -> ConvergenceError:
    """For a search that ran out of steps."""
    if partial.residuals.max() <= tol:
        state = "before it could rule out other eigenvalues nearer to the wanted end"
    else:
        state = f"with {_residuals(partial, tol)}"
    message = (
        f"the search reached its limit {state}. It needs more steps the closer together the "
        "wanted eigenvalues are, for the width of the spectrum; "
        f"raise max_iterations (now {max_iterations:,}) or tol"
    )
    least, greatest = graph.degree_summary.least, graph.degree_summary.greatest
    if greatest > _WIDE_DEGREE_RATIO * least:
        message += (
            f". The weighted degrees range from {least:.2g} to {greatest:.2g}, which crowds the "
            'low eigenvalues: narrow the range of the weights, or use norm="rw" with gamma=0'
        )
    return ConvergenceError(message, partial)


def inaccurate(partial: Spectrum, tol: float) -> ConvergenceError:
    """For pairs that were solved to the end and still miss the tolerance."""
    return ConvergenceError(f"rounding errors left {_residuals(partial, tol)}; raise tol", partial)


def _residuals(partial: Spectrum, tol: float) -> str:
    residuals = partial.residuals
    return (
        f"{(residuals > tol).sum()} of {residuals.size} residuals above {tol:g} "
        f"(the largest is {residuals.max():.2g})"
    )
