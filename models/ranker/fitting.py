"""Fitting the network to samples, stopping when held-out users gain no more."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from nextcast.models.compiled import Array
from nextcast.models.engine.state import SLOTS, UNITS
from nextcast.models.ranker.network import Network
from nextcast.models.ranker.samples import CANDIDATE_STEP, UNKNOWN, Samples

HELD_OUT = 0.15
PATIENCE = 3  # epochs
LEAST_GAIN = 0.001  # in the held-out loss
_LEAST_USERS = 5  # with fewer, the end of each user's log is held out
_LEAST_UPDATES = 50  # in an epoch; a small log is gone through several times
_SETTLING_EPOCHS = 2
_QUESTIONS_PER_UPDATE = 512
_WAIT_WEIGHT = 0.5
_RATE, _FINE_TUNING_RATE = 5e-3, 2e-3
# The fewer targets a log has, the harder new weights decay. Trained ones would only forget.
_DECAY_TIMES_TARGETS, _MOST_DECAY = 16_000, 8.0


@dataclass(frozen=True, slots=True)
class Epoch:
    """Figures on the held-out data after an epoch."""

    number: int
    loss: float
    recall_at_1: float
    recall_at_8: float


class Fitting:
    def __init__(self, samples: Samples, seed: int) -> None:
        self._samples, self._random = samples, np.random.default_rng(seed)
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._order = np.argsort(samples.segment, kind="stable")
        self._starts = np.searchsorted(
            samples.segment[self._order], np.arange(len(samples.users) + 1)
        )
        used = np.flatnonzero(np.diff(self._starts))
        self._per_update = max(_QUESTIONS_PER_UPDATE * len(used) // int(np.ptp(self._starts)), 1)
        held_out = self._hold_out(samples.users[used])
        self.learning, self.checking = used[~held_out], used[held_out]

    def run(
        self, network: Network, trained: bool, epochs: int, report: Callable[[Epoch], None]
    ) -> tuple[Network, Epoch]:
        network.to(self._device)
        rate = _FINE_TUNING_RATE if trained else _RATE
        decay = 0 if trained else min(_DECAY_TIMES_TARGETS / self._samples.targets, _MOST_DECAY)
        ranking, others = network.weight_groups()
        groups: list[dict[str, Any]] = [
            {"params": ranking, "weight_decay": decay},
            {"params": others},
        ]
        optimiser = torch.optim.AdamW(groups, rate, weight_decay=0, fused=True)
        average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.99))
        averaged = cast(Network, average.module)

        def learn(updates: list[Array], fading: bool = False) -> None:
            network.train()
            for done, segments in enumerate(updates):
                for group in optimiser.param_groups:
                    group["lr"] = rate * (1 - done / len(updates) if fading else 1)
                optimiser.zero_grad()
                self._loss(network, segments)[0].backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
                optimiser.step()
                if not fading:
                    average.update_parameters(network)

        best_weights = copy.deepcopy(network.state_dict())
        best = self.check(network, 0) if trained else Epoch(0, math.inf, 0, 0)
        for number in range(1, epochs + 1):
            learn(self._updates(self.learning), fading=number == epochs)
            latest = network if number == epochs else averaged  # fading does the averaging's work
            report(epoch := self.check(latest, number))
            if epoch.loss < best.loss - LEAST_GAIN:
                best_weights, best = copy.deepcopy(latest.state_dict()), epoch
            elif number - best.number >= PATIENCE:
                break
        network.load_state_dict(best_weights)
        # In the epochs left, they settle on all the data, the held-out part too, as the rate fades.
        everything = np.concatenate([self.learning, self.checking])
        settling = range(min(epochs - number, _SETTLING_EPOCHS))
        learn([update for _ in settling for update in self._updates(everything)], fading=True)
        return network.cpu(), best

    @torch.no_grad()
    def check(self, network: Network, number: int) -> Epoch:
        network.eval()
        losses, sizes, ranks = [], [], []
        for segments in np.array_split(self.checking, len(self.checking) // 32 + 1):
            loss, logits, choice, asked = self._loss(network, segments)
            chosen = logits.gather(1, choice.clamp(min=0)[:, None])
            rank = torch.where(choice == SLOTS, SLOTS, (logits[:, :SLOTS] > chosen).sum(1))
            at_once = self._samples.questions["delay"][asked] == 0
            ranks.append(rank.cpu().numpy()[at_once & (self._samples.choice[asked] != UNKNOWN)])
            losses.append(loss.item())
            sizes.append(len(asked))
        every = np.concatenate(ranks)
        hits = [float((every < k).sum() / max(len(every), 1)) for k in (1, 8)]
        return Epoch(number, float(np.average(losses, weights=sizes)), *hits)

    def _hold_out(self, owners: Array) -> Array:
        users, first, counts = np.unique(owners, return_index=True, return_counts=True)
        if len(users) >= _LEAST_USERS:
            chosen = self._random.permutation(users)[: max(round(len(users) * HELD_OUT), 1)]
            return np.isin(owners, chosen)
        progress = (np.arange(len(owners)) + 1 - np.repeat(first, counts)) / np.repeat(
            counts, counts
        )
        late: Array = (progress > 1 - HELD_OUT) & np.repeat(counts > 1, counts)
        return late

    def _updates(self, segments: Array) -> list[Array]:
        """One epoch."""
        count = math.ceil(len(segments) / self._per_update)
        orders = (
            self._random.permutation(segments) for _ in range(math.ceil(_LEAST_UPDATES / count))
        )
        return [update for order in orders for update in np.array_split(order, count)]

    def _loss(self, network: Network, segments: Array) -> tuple[Tensor, Tensor, Tensor, Array]:
        samples = self._samples
        groups = [self._order[self._starts[s] : self._starts[s + 1]] for s in segments]
        asked = np.concatenate(groups)
        column = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        blank = torch.zeros(1, len(segments), UNITS, device=self._device)
        outputs, _ = network.memory(
            self._tensor(samples.inputs[segments]).transpose(0, 1), blank, blank
        )
        hidden = outputs[self._tensor(samples.step[asked]).long(), self._tensor(column)]
        context = self._tensor(samples.questions["context"][asked]).float()
        candidates = self._tensor(samples.questions["candidates"][asked]) * CANDIDATE_STEP
        logits, hazards = network.heads.logits(hidden, context, candidates)
        choice = self._tensor(samples.choice[asked])
        ended, at_risk = (self._tensor(a[asked]).float() for a in (samples.ended, samples.at_risk))
        choosing = functional.cross_entropy(logits, choice, ignore_index=UNKNOWN, reduction="sum")
        waiting = functional.binary_cross_entropy_with_logits(
            hazards, ended, at_risk, reduction="sum"
        )
        return (choosing + _WAIT_WEIGHT * waiting) / len(asked), logits, choice, asked

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)
