"""The ranker: an LSTM over a user's events steers a small network that scores each candidate.

Shapes: n moments, T steps, B users, S slots, F candidate features, W width.
"""

import torch
from torch import Tensor, nn

from nextcast.models.engine.features import ALLOWED, CANDIDATE_FEATURES, CONTEXT_FEATURES
from nextcast.models.engine.state import INPUTS, UNITS
from nextcast.models.predictions import HORIZONS

WIDTH = 16
SUMMARY = 64
_EXCLUDED = 1e4  # taken off the logit of what is no candidate


class Memory(nn.Module):
    """One LSTM step for each event."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(INPUTS, UNITS)

    def forward(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        # inputs: bytes [T, B, INPUTS]; hidden and cell: [1, B, UNITS]
        outputs, (_, cell) = self.lstm(inputs.float() / 128 - 0.5, (hidden, cell))
        return outputs, cell  # [T, B, UNITS], [1, B, UNITS]


class Heads(nn.Module):
    """What comes next, and how soon."""

    def __init__(self) -> None:
        super().__init__()
        self.summarise = nn.Sequential(
            nn.Linear(UNITS + CONTEXT_FEATURES, SUMMARY), nn.ReLU(), nn.Dropout(0.1)
        )
        self.read = nn.Linear(CANDIDATE_FEATURES, WIDTH, bias=False)
        self.bias = nn.Linear(SUMMARY, WIDTH)
        self.gain = nn.Linear(SUMMARY, WIDTH)
        self.weights = nn.Linear(SUMMARY, CANDIDATE_FEATURES)
        self.something_new = nn.Linear(SUMMARY, 1)
        self.hazards = nn.Linear(SUMMARY, len(HORIZONS))
        self.usual_hazards = nn.Linear(CONTEXT_FEATURES, len(HORIZONS), bias=False)

    def logits(self, hidden: Tensor, context: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
        # hidden: [n, UNITS]; context: [n, CONTEXT_FEATURES]; candidates: [n, F, S]
        summary = self.summarise(torch.cat([hidden, context], 1))  # [n, SUMMARY]
        bias = self.bias(summary).unsqueeze(2)  # [n, W, 1]
        read = torch.relu(self.read.weight @ candidates + bias)  # [n, W, S]
        linear = self.weights(summary).unsqueeze(1) @ candidates  # [n, 1, S]
        scores = self.gain(summary).unsqueeze(1) @ read + linear
        scores = scores + (candidates[:, ALLOWED : ALLOWED + 1] - 1) * _EXCLUDED
        choice = torch.cat([scores.flatten(1), self.something_new(summary)], 1)  # [n, S + 1]
        # A hazard is the chance of ending before a horizon, for a wait that passed the one before.
        return choice, self.hazards(summary) + self.usual_hazards(context)

    def forward(self, hidden: Tensor, context: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
        choice, hazards = self.logits(hidden, context, candidates)
        log_still_waiting = -nn.functional.softplus(hazards).cumsum(1)
        return choice.softmax(1), 1 - log_still_waiting.exp()  # chances, within


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.memory = Memory()
        self.heads = Heads()

    def weight_groups(self) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
        """Those that can overfit; then the biases and hazards, which decay would miscalibrate."""
        named = dict(self.named_parameters())
        ranking = [name for name in named if named[name].ndim > 1 and "hazards" not in name]
        return [named.pop(name) for name in ranking], list(named.values())
