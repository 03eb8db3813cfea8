"""Model files of formats 1 to 3, and the parts of their models that training no longer makes.

These parts only predict, and must go on predicting what they did.
"""
