"""Timings against peers, accuracies, and the experiments of the gfNN paper."""
