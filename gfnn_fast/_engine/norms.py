"""The names of the Laplacians. They stand apart, so that the command's help loads no SciPy."""

from typing import Literal, TypeAlias, get_args

Norm: TypeAlias = Literal["rw", "sym", "none"]
NORMS = get_args(Norm)
