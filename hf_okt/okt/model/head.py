"""The outcome head: a pass logit for each test of a problem, and for its score."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from hf_okt.core.models.losses import IGNORED
from hf_okt.courses.features import FEATURES
from hf_okt.courses.targets import Kind
from hf_okt.okt.model.configuration import OKTConfig

_TEXT_RANK = 8
# Adam moves every weight at one pace. These scales slow down the weights that few rows inform.
_PROBLEM_SCALE = 0.3
_TARGET_SCALE = 0.1
# The state has many numbers to overfit with. Beside the features, it only has to add what they miss.
_STATE_SCALE = 0.2
_STATE_SCALE_BESIDE_FEATURES = 0.05


class OutcomeHead(nn.Module):
    """A logit is what the head reads of the student, times a vector of weights that belongs to the target.

    With `head_sharing`, that vector is a sum: one part for the target's kind, one for its problem and one for the
    target itself. Where a problem or target is unseen, its part is computed from its text instead.
    """

    keys: torch.Tensor

    def __init__(self, config: OKTConfig, width: int) -> None:
        super().__init__()
        sizes = {"prompt": width, "state": config.state_size, "features": len(config.features)}
        self.features = list(map(FEATURES.index, config.features))
        self.inputs = [name for name in sizes if name in config.head_inputs]
        size = sum(sizes[name] for name in self.inputs) + 1
        self.dropout, self.sharing = config.head_dropout, config.head_sharing
        self.state_scale = _STATE_SCALE_BESIDE_FEATURES if "features" in self.inputs else _STATE_SCALE
        self.register_buffer("keys", torch.tensor(config.known_keys), persistent=False)
        self.own = nn.Parameter(torch.zeros(len(config.known_keys), size))
        if self.sharing:
            self.by_kind = nn.Parameter(torch.zeros(len(Kind), size))
            self.shared = nn.Parameter(torch.zeros(size))
            self.from_statement, self.from_test = (_text_reader(width, size) for _ in range(2))
        if "features" in self.inputs:
            self.persistence = nn.Parameter(torch.zeros(len(Kind)))

    def forward(self, texts: torch.Tensor, targets: dict[str, torch.Tensor], state: Any, prompt: Any) -> torch.Tensor:
        """Uncalibrated logits (rows, targets), from `state` (rows, state_size) and `prompt` (rows, width)."""
        dtype = self.own.dtype
        texts = texts.to(dtype)
        if prompt is None:  # While the head trains apart from the language model.
            prompt = texts.new_zeros(len(targets["key"]), texts.shape[1])
        read = {
            "prompt": prompt,
            "state": None if state is None else state * self.state_scale,
            "features": targets["features"][:, self.features],
        }
        student = functional.pad(torch.cat([read[name].to(dtype) for name in self.inputs], -1), (0, 1), value=1.0)
        own, known = self._lookup(targets["key"])
        if self.sharing:
            problem, known_problem = self._lookup(targets["problem_key"])
            if self.training:
                known_problem = known_problem & (torch.rand_like(student[:, :1]) >= self.dropout)
                known = known & known_problem[:, None] & (torch.rand_like(own[..., :1]) >= self.dropout)
            problem = torch.where(known_problem, problem, self.from_statement(texts[targets["statement"]]))
            own = torch.where(known, own, self.from_test(texts[targets["text"]]))
            weights = self.shared + _slowed(problem, _PROBLEM_SCALE)[:, None]
            weights = weights + _slowed(own + self.by_kind[targets["kind"]], _TARGET_SCALE)
        else:
            weights = own * known
        logits = (weights * student[:, None]).sum(-1)
        if "features" in self.inputs:
            logits = logits + self.persistence[targets["kind"]] * targets["previous"]
        return logits.float()

    @torch.no_grad()
    def start_from_text(self, keys: torch.Tensor, texts: torch.Tensor) -> None:
        """Set the known tests' weights on the prompt to `texts` (tests, width)."""
        positions, known = self._positions(keys)
        self.own[positions[known], : texts.shape[-1]] = texts[known].to(self.own)

    def _positions(self, keys: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        positions = torch.searchsorted(self.keys, keys.contiguous()).clamp(max=len(self.keys) - 1)
        return positions, self.keys[positions] == keys

    def _lookup(self, keys: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        positions, known = self._positions(keys)
        return functional.embedding(positions, self.own), known[..., None]


def trained_targets(targets: dict[str, torch.Tensor], always_train_score: bool) -> torch.Tensor:
    """Which targets carry loss: (rows, targets). A test not run carries none."""
    labelled = targets["label"] != IGNORED
    if always_train_score:
        return labelled
    tests = labelled & (targets["kind"] == Kind.TEST)
    return torch.where(tests.any(1, keepdim=True), tests, labelled)


def _slowed(weights: torch.Tensor, scale: float) -> torch.Tensor:
    """Scale all but the last weight, the bias, which even a few rows can tell."""
    return torch.cat([weights[..., :-1] * scale, weights[..., -1:]], -1)


def _text_reader(width: int, size: int) -> nn.Module:
    down, up = nn.Linear(width, _TEXT_RANK, bias=False), nn.Linear(_TEXT_RANK, size, bias=False)
    nn.init.zeros_(up.weight)
    return nn.Sequential(down, up)
