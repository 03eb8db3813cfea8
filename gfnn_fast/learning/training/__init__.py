"""Training one network, and training and blending all those of a recipe."""
