"""The installed release. Its number is set in pyproject.toml alone."""

from importlib.metadata import version

__version__ = version("gfnn-fast")
