"""Generate the marked text of a batch of segments: under constraints, or freely for short_seq."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from accelerate.utils import send_to_device
from transformers import GenerationConfig

from hf_okt.coref.collator import DataCollatorForConstrainedSeq2Seq, padded
from hf_okt.coref.data.segments import Source
from hf_okt.coref.generation.constraints import Grammar, State, Step
from hf_okt.coref.generation.markers import END, Markers
from hf_okt.coref.model.caching import new_cache
from hf_okt.coref.model.modeling import CorefModel, legal_only
from hf_okt.coref.model.pointer import Pieces

_FREE_TOKENS_PER_PIECE = 5
_LEAST_BUSY = 0.75


class Beams:
    """All that the constraints cost: each beam's state, and the actions it leaves. A source's beams are neighbours."""

    def __init__(self, sources: Sequence[Source], markers: Markers, width: int, max_opens: int | None) -> None:
        self.grammars = [grammar for source in sources for grammar in [Grammar(source, markers, max_opens)] * width]
        self.states = [State()] * len(self.grammars)
        self._trails: list[Any] = [None] * len(self.grammars)  # A trail is (last token, earlier trail).

    def steps(self, device: torch.device) -> torch.Tensor:
        """(beams, 1, a `Step`)."""
        steps = [grammar.step(state) for grammar, state in zip(self.grammars, self.states, strict=True)]
        return torch.from_numpy(np.array(steps, np.int64)[:, None]).to(device)

    def legal_only(self, logits: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
        return legal_only(logits, steps)

    def keep(self, beams: Sequence[int]) -> None:
        self.grammars = [self.grammars[beam] for beam in beams]
        self.states = [self.states[beam] for beam in beams]
        self._trails = [self._trails[beam] for beam in beams]

    def advance(self, actions: Sequence[int]) -> list[int]:
        """Returns the tokens that the actions write."""
        moves = list(zip(self.grammars, self.states, actions, strict=True))
        self.states = [grammar.after(state, action) for grammar, state, action in moves]
        written = [grammar.written(state, action) for grammar, state, action in moves]
        self._trails = list(zip(written, self._trails, strict=True))
        return written

    def output(self, beam: int) -> list[int]:
        tokens, trail = [], self._trails[beam]
        while trail:
            token, trail = trail
            tokens.append(token)
        return tokens[::-1]


@torch.no_grad()
def generate(
    model: CorefModel,
    collator: DataCollatorForConstrainedSeq2Seq,
    sources: Sequence[Source],
    num_beams: int = 1,
    max_opens: int | None = None,
) -> list[list[int]]:
    """Each source's marked text, up to and with its EOS."""
    batch, end = send_to_device(collator.sources(sources), model.device), collator.markers.tokens[END]
    if model.config.constrained:
        beams = Beams(sources, collator.markers, num_beams, max_opens)
        outputs = _search(model, beams, batch["input_ids"], batch["attention_mask"], num_beams)
    else:
        limits = [_FREE_TOKENS_PER_PIECE * len(source.ids) for source in sources]
        tokens = {"decoder_start_token_id": model.start_token, "eos_token_id": end, "pad_token_id": end}
        settings = GenerationConfig(max_new_tokens=max(limits), num_beams=num_beams, do_sample=False, **tokens)
        rows = model.backbone.generate(**batch, generation_config=settings).tolist()
        outputs = [[*row[1 : limit + 1], end] for row, limit in zip(rows, limits, strict=True)]
    return [output[: output.index(end) + 1] for output in outputs]


def _search(model: CorefModel, beams: Beams, ids: torch.Tensor, mask: torch.Tensor, width: int) -> list[list[int]]:
    """Beam search by the sum of log-probabilities. A finished beam goes on writing EOS, at no cost."""
    outputs: dict[int, list[int]] = {}
    live, encoded = list(range(len(ids))), model.encode(ids, mask)
    ids, mask, encoded = (each.repeat_interleave(width, 0) for each in (ids, mask, encoded))
    pieces = None if model.pointer is None else model.pointer.read(ids, encoded)
    cache, tokens = new_cache(), ids.new_tensor(model.config.action_tokens)
    read = acted = ids.new_full((len(ids), 1), model.start_token)
    scores = torch.full((len(live), width), -torch.inf, device=ids.device)
    scores[:, 0] = 0
    while live:
        steps = beams.steps(ids.device)
        decoded = model.decode(encoded, mask, read, acted, cache)
        clusters = None if pieces is None else _cluster_logits(model, pieces, beams.states)
        logits = beams.legal_only(model.action_logits(decoded, Step(*steps.unbind(-1)), pieces, clusters), steps)
        scores, parents, actions = _best(scores, logits[:, 0])
        if width > 1:
            cache.self_attention_cache.reorder_cache(parents)
            beams.keep(parents.tolist())
        written = beams.advance(actions.tolist())
        acted = tokens[actions, None]
        read = acted if model.config.seq2seq_type == "tagging" else ids.new_tensor(written)[:, None]
        # Scores only fall, so a best beam that has finished stays the best. Such sources leave, a few at a time.
        going = [row for row, state in enumerate(beams.states[::width]) if not state.done]
        if len(going) <= _LEAST_BUSY * len(live):
            outputs |= {live[row]: beams.output(row * width) for row in set(range(len(live))) - set(going)}
            kept = ids.new_tensor([row * width + beam for row in going for beam in range(width)])
            live, scores = [live[row] for row in going], scores[going]
            encoded, mask, read, acted = (each[kept] for each in (encoded, mask, read, acted))
            pieces = pieces and Pieces(*(each[kept] for each in pieces))
            cache.reorder_cache(kept)
            beams.keep(kept.tolist())
    return [outputs[row] for row in sorted(outputs)]


def _best(scores: torch.Tensor, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The next beams' scores, (sources, width), and each one's parent and action."""
    (rows, width), size = scores.shape, logits.shape[1]
    gains = logits.log_softmax(-1).masked_fill(logits == torch.finfo(logits.dtype).min, -torch.inf)
    scores, chosen = (scores.view(-1, 1) + gains).view(rows, -1).topk(width)
    chosen = chosen.where(scores.isfinite(), chosen[:, :1])  # With too few legal paths, spare beams follow the best.
    firsts = torch.arange(0, rows * width, width, device=scores.device)[:, None]
    return scores, (firsts + chosen // size).flatten(), (chosen % size).flatten()


def _cluster_logits(model: Any, pieces: Pieces, states: Sequence[State]) -> torch.Tensor:
    """(beams, 1, clusters). Only the beams that choose a cluster now are scored."""
    logits = pieces.sums.new_zeros(len(states), 1, model.config.max_clusters)
    for beam, state in enumerate(states):
        if state.closing:
            own = Pieces(*(each[beam : beam + 1] for each in pieces))
            mentions = padded([[*state.mentions, (state.starts[-1], state.position - 1, 0)]], 0, 3).to(logits.device)
            asked = mentions.new_tensor([[len(state.mentions)]])
            logits[beam] = model.pointer.cluster_logits(own, mentions, asked, logits.shape[-1])[0]
    return logits
