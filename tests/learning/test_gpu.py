"""Training on a CUDA device, for each kind of target and of features."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from gfnn_fast import load_dataset
from gfnn_fast.learning import NodeClassifier
from tests.learning import cases

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def classes():
    return cases.blocks(1200)


def no_features():
    return replace(classes(), features=np.empty((1200, 0)))


def wide_words():
    data = cases.words(900)
    return replace(data, features=sp.hstack([data.features, sp.csr_array((900, 90_000))]))


def values():
    return cases.values(1200)


def outputs(model, data):
    return model.predict(data) if data.task == "regression" else model.predict_proba(data)


@pytest.mark.parametrize("model", ["gfnn-high", "gcn", "auto"])
def test_a_model_trained_on_a_gpu_predicts_the_same_on_the_cpu(model, tmp_path):
    data = load_dataset("ba-high")
    trained = NodeClassifier(model, epochs=20, device="cuda").fit(data)
    trained.save(tmp_path / "model")
    on_cpu = NodeClassifier.load(tmp_path / "model").predict_proba(data)
    np.testing.assert_allclose(on_cpu, trained.predict_proba(data), atol=1e-4)


@pytest.mark.parametrize("model", ["gfnn-low", "gcn", "auto"])
@pytest.mark.parametrize("make", [classes, cases.multi_label, values, cases.words, wide_words])
def test_a_model_trained_on_a_gpu_predicts_the_same_anywhere(make, model, tmp_path):
    data = make()
    trained = cases.estimator(data, model, epochs=10, device="cuda").fit(data)
    trained.save(tmp_path / "model")
    for device in ("cpu", "cuda"):
        loaded = type(trained).load(tmp_path / "model", device=device)
        np.testing.assert_allclose(outputs(loaded, data), outputs(trained, data), 1e-5, 1e-4)


@pytest.mark.parametrize("make", [classes, no_features, values, wide_words])
def test_every_candidate_learns_on_a_gpu_as_it_does_on_the_cpu(make):
    data = make()
    on_cpu, on_gpu = (
        [one["val_loss"] for one in fitted.report["candidates"]]
        for fitted in (cases.estimator(data, device=name).fit(data) for name in ("cpu", "cuda"))
    )
    # The two devices draw different dropout masks.
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=0.2, atol=0.03)
