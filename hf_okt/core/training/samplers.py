"""Orders of training rows. Each depends on the seed and the epoch alone, so a run can be resumed."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd
from torch.utils.data import Sampler
from transformers import TrainingArguments

_STEPS_IN_A_POOL = 32


def data_seed(args: TrainingArguments) -> int:
    return args.seed if args.data_seed is None else args.data_seed


class _SeededSampler(Sampler[int]):
    def __init__(self, size: int, seed: int) -> None:
        self.size, self.seed, self.epoch = size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.size


class SpreadSampler(_SeededSampler):
    """Every row once an epoch, with the rows of each group at even distances through it.

    Any stretch of an epoch holds each group in its right share, as a shuffle does only on average. A run that ends
    early has then met more groups, and no group more often than its size asks.
    """

    def __init__(self, groups: Sequence[Hashable], seed: int) -> None:
        self.groups, _ = pd.factorize(pd.Series(groups, dtype=object))
        super().__init__(len(groups), seed)

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.epoch])
        rows = random.permutation(len(self))
        groups, sizes = self.groups[rows], np.bincount(self.groups)
        turns = pd.Series(groups).groupby(groups).cumcount().to_numpy()
        times = (turns + random.random(len(sizes))[groups]) / sizes[groups]
        return iter(rows[np.argsort(times)].tolist())


class LikeLengthSampler(_SeededSampler):
    """Every row once an epoch, in steps of rows of like length. The steps come in random order.

    The Trainer's `group_by_length` does much the same, in an order that cannot be resumed.
    """

    def __init__(self, lengths: Sequence[int], step_size: int, seed: int) -> None:
        super().__init__(len(lengths), seed)
        self.lengths, self.step_size = np.asarray(lengths), step_size

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.epoch])
        rows, left_over = np.split(random.permutation(len(self)), [len(self) - len(self) % self.step_size])
        pools = np.arange(len(rows)) // (self.step_size * _STEPS_IN_A_POOL)
        steps = rows[np.lexsort([self.lengths[rows], pools])].reshape(-1, self.step_size)
        return iter([*random.permutation(steps).ravel().tolist(), *left_over.tolist()])
