"""The experiments of "Frequency Analysis for Graph Convolution Network"; see docs/paper.md."""
