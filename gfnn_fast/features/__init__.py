"""What a model reads about a node: sources of evidence, each filtered once into a bank.

Nothing here needs torch or knows what is being predicted.
"""
