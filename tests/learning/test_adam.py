"""Our step of Adam against torch's optimiser."""

import copy

import torch
from torch import nn

from gfnn_fast.learning.nn.adam import Adam


class Awkward(nn.Module):
    """One weight's gradient comes out transposed, and another has a gradient only at times."""

    def __init__(self):
        super().__init__()
        self.turned, self.rare = nn.Parameter(torch.randn(5, 3)), nn.Parameter(torch.randn(5))

    def forward(self, x, step):
        y = (x[:, :, None] * self.turned.T).sum(dim=1)
        return (y + self.rare if step % 3 == 1 else y).square().mean()


def test_steps_are_those_of_torch():
    torch.manual_seed(0)
    ours, x = Awkward(), torch.randn(20, 3)
    theirs = copy.deepcopy(ours)
    adam = Adam(ours, 0.05, 0.01)
    optimizer = torch.optim.Adam(theirs.parameters(), 0.05, weight_decay=0.01)
    for step in range(12):
        adam.descend(ours(x, step))
        optimizer.zero_grad()
        theirs(x, step).backward()
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
