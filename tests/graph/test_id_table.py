import numpy as np

from gfnn_fast import _native


def test_ids_are_numbered_as_they_first_appear():
    rng, table = np.random.default_rng(0), _native.IdTable()
    pool = np.append(rng.integers(-(2**63), 2**63, 5000), np.arange(3000) << 40)
    blocks = [rng.choice(pool, size) for size in (0, 1, 255, 256, 20_000)]
    seen = {}
    numbers = [seen.setdefault(one, len(seen)) for one in np.concatenate(blocks).tolist()]
    assert np.concatenate([*map(table.number, blocks)]).tolist() == numbers
    assert table.ids().tolist() == list(seen)
