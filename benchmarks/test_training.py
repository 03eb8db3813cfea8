"""gfNN beside SGC, our GCN and PyTorch Geometric's. Planning and filtering are in the time.

These races have no floor: SGC does less than gfNN, so the peers' own times are what to read.
"""

import functools

import pytest

import gfnn_fast as gf
from benchmarks.scaling.training import MODELS, Problem, train

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

MOST_EPOCHS = 60
MARGIN = 0.005  # Sums over threads are not bit for bit, so a best score need not come back.


def race_models(race, name, run, check, rounds):
    ours, *others = MODELS
    peers = {model: functools.partial(run, model) for model in others}
    race(name, functools.partial(run, ours), peers, check=check, floor=0, rounds=rounds)


@pytest.mark.parametrize(("name", "epochs"), [("reddit-paper", 5), ("ppi-shape", 20)])
def test_fixed_epochs(race, name, epochs):
    problem = Problem.of(gf.load_dataset(name))

    def check(*histories):
        for history in histories:
            assert len(history) == epochs
            assert history[-1] > problem.blind_score()

    run = functools.partial(train, problem, epochs=epochs)
    race_models(race, f"gfNN, {epochs} epochs, {name} stand-in", run, check, rounds=1)


@pytest.mark.parametrize("name", ["npz/amazon-computers.npz", "heterophilous/tolokers.npz"])
def test_equal_validation_score(race, data_dir, name):
    """The target is the highest score that all four models reach."""
    if not (data_dir / name).exists():
        pytest.skip(f"{data_dir / name} is missing")
    problem = Problem.of(gf.load_dataset(data_dir / name))
    target = min(max(train(problem, model, MOST_EPOCHS)) for model in MODELS) - MARGIN
    assert target > problem.blind_score()

    def check(*histories):
        assert all(history[-1] >= target for history in histories)

    run = functools.partial(train, problem, epochs=2 * MOST_EPOCHS, target=target)
    race_models(race, f"gfNN to {target:.1%}, {name}", run, check, rounds=3)
