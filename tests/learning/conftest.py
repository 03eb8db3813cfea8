import pytest
import torch


@pytest.fixture(autouse=True, scope="package")
def one_torch_thread():
    """The networks here are too small to gain from threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
