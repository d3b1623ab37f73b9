"""Decode many prompts through a fixed number of slots.

`generate` keeps computing for rows that have ended, copies its whole cache at each token, and takes drafts for one row
only. Programs differ tenfold in length, so here a row that ends gives its slot to the next prompt, and each row checks
a draft of its own length.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

import torch
from transformers import PreTrainedModel

from hf_okt.okt.generation.drafts import Draft, Drafter
from hf_okt.okt.generation.slots import Slots

# What a pass costs before its first token, in tokens. The more rows share that cost, the surer a draft has to be.
_PASS_COST = 32
_MOST_CHANCE = 0.55


class Prompt(NamedTuple):
    tokens: list[int]
    embeddings: torch.Tensor
    """(tokens, width)"""
    limit: int
    """The most new tokens."""


@dataclass
class _Row:
    number: int
    prompt_length: int
    limit: int
    eos: int
    draft: Draft
    tokens: list[int] = field(default_factory=list)

    @property
    def cached(self) -> int:
        """The latest token has been chosen, but not yet read."""
        return self.prompt_length + len(self.tokens) - 1

    @property
    def ended(self) -> bool:
        return self.tokens[-1] == self.eos or len(self.tokens) >= self.limit

    def take(self, chosen: list[int], drafted: list[int]) -> None:
        """Each choice was made after the drafted tokens before it, so it holds only if they were chosen too."""
        for token, guess in zip(chosen, [*drafted, None], strict=True):
            self.tokens.append(token)
            self.draft.add(token)
            if token != guess or self.ended:
                return


class SlotDecoder:
    """`choose` turns logits (rows, vocabulary) into tokens (rows,). No row grows past `capacity` tokens."""

    def __init__(
        self,
        backbone: PreTrainedModel,
        choose: Callable[[torch.Tensor], torch.Tensor],
        eos: int,
        slots: int,
        capacity: int,
    ) -> None:
        self.backbone, self.choose, self.eos = backbone, choose, eos
        self._slots, self._drafter = Slots(slots, capacity, backbone.device), Drafter()
        self._rows: list[_Row] = []

    def decode(self, prompts: Iterable[Prompt], samples: int) -> Iterator[tuple[int, list[int]]]:
        """Yield each continuation as it ends.

        Continuations are numbered prompt by prompt, `samples` to each, which share one reading of the prompt. There
        must be at least as many slots.
        """
        for position, prompt in enumerate(prompts):
            yield from self._run_while_over(self._slots.slots - samples)
            start = self._slots.starting(range(len(self._rows), len(self._rows) + samples), len(prompt.tokens))
            logits = self.backbone(inputs_embeds=prompt.embeddings[None], logits_to_keep=1, **start).logits
            for number, first in enumerate(self.choose(logits[:, -1].expand(samples, -1)).tolist(), position * samples):
                row = _Row(number, len(prompt.tokens), prompt.limit, self.eos, Draft(self._drafter, prompt.tokens))
                row.take([first], [])
                self._rows.append(row)
        yield from self._run_while_over(0)

    def _run_while_over(self, rows: int) -> Iterator[tuple[int, list[int]]]:
        yield from self._release()
        while len(self._rows) > rows:
            self._step()
            yield from self._release()

    def _step(self) -> None:
        rows = self._rows
        least_chance = min(_MOST_CHANCE, (len(rows) + 4) / (len(rows) + _PASS_COST))
        drafts = [row.draft.propose(row.limit - len(row.tokens) - 1, least_chance) for row in rows]
        new = [row.tokens[-1:] + draft for row, draft in zip(rows, drafts, strict=True)]
        tokens = torch.tensor([list(chain.from_iterable(new))], device=self._slots.device)
        step = self._slots.continuing([row.cached for row in rows], list(map(len, new)))
        chosen = iter(self.choose(self.backbone(input_ids=tokens, **step).logits[0]).tolist())
        for row, draft in zip(rows, drafts, strict=True):
            row.take(list(islice(chosen, len(draft) + 1)), draft)

    def _release(self) -> Iterator[tuple[int, list[int]]]:
        """Yield the rows that have ended. The last row moves into each gap, so the slots in use stay together."""
        for slot in reversed(range(len(self._rows))):
            row = self._rows[slot]
            if row.ended:
                yield row.number, row.tokens
                last = self._rows.pop()
                if last is not row:
                    self._rows[slot] = last
                    self._slots.move(len(self._rows), slot, last.cached)
