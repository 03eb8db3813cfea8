"""Users' own tables. The rule is: recognise a reading on positive evidence, or ask.

`pipeline` has the four steps:

1. Read the cells: `text`, `header`, and the other file types in `formats`.
2. Choose columns: `edges` and `nodes`, with the vocabulary in `names`.
3. Join by id: `ids` and `join`.
4. Encode: `labels`, `splits`, `features` and `encoder`, with `numbers` and `dates` for the cells.
"""
