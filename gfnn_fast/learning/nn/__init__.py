"""Torch modules: the public graph convolutions, and the networks that the models train."""
