"""One sparse operator, and polynomials of it applied to blocks of columns.

Start with `operator.py`. `laplacian.py` makes the operator of a graph, and `Operator.prepare` makes
each decision by asking the one module that owns it:

    expansion.py   which recurrences compute the filters
    precision.py   float32 or float64
    layouts.py     how the edges and the panels lie in memory

`cpu.py` then runs the job on the native kernel, and `device.py` runs it with torch on a GPU.

`rectangular.py` has the operator whose rows are other nodes than its columns. `relations.py` makes
one for each step along a relation, and `paths.py` applies one after another.
"""
