"""The learners. Each is one class, and only `neural.py` needs torch."""
