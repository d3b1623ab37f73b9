"""Write the programs that a model predicts."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import torch
from accelerate.utils import send_to_device
from tqdm.auto import tqdm
from transformers import GenerationConfig, LogitsProcessorList, TemperatureLogitsWarper, TopPLogitsWarper

from hf_okt.core.distributed.processes import progress
from hf_okt.core.models.lora import with_lora_merged
from hf_okt.core.models.packing import packs
from hf_okt.courses.queries import Query
from hf_okt.okt.collator import DataCollatorForOKT
from hf_okt.okt.generation.arguments import GenerationArguments
from hf_okt.okt.generation.decoding import Prompt, SlotDecoder


def _tick(bar: tqdm, *_: object) -> None:
    bar.update(0)


class Generator:
    """Greedy programs, or with `sampled`, `num_samples` sampled ones for each query."""

    def __init__(
        self, model: Any, collator: DataCollatorForOKT, arguments: GenerationArguments, sampled: bool = False
    ) -> None:
        self.model, self.collator, self.arguments, self.sampled = model, collator, arguments, sampled
        self.samples = arguments.num_samples if sampled else 1
        self.backbone = with_lora_merged(model.backbone) if self.samples else model.backbone
        self.eos = collator.tokenizer.eos_token_id
        self._warp = LogitsProcessorList(
            [TemperatureLogitsWarper(float(arguments.temperature)), TopPLogitsWarper(arguments.top_p)]
        )

    @torch.no_grad()
    def __call__(self, queries: Sequence[Query], description: str | None = None) -> list[list[str]]:
        if not queries or not self.samples:
            return [[] for _ in queries]
        lengths = [len(self.collator.example(query).prompt) for query in queries]
        # Slots draft from one problem's programs for the next, and padded batches want like lengths.
        keys: list[Any] = [query.problem.id for query in queries] if packs(self.backbone) else lengths
        order = sorted(range(len(queries)), key=keys.__getitem__)
        decode = self._through_slots if packs(self.backbone) else self._in_padded_batches
        programs = [[""] * self.samples for _ in queries]
        devices = [] if self.model.device.type == "cpu" else [self.model.device]
        with (
            torch.random.fork_rng(devices),
            progress(len(queries) * self.samples, description) as bar,
            # Minutes can pass before the first program ends, and the bar should show that work goes on.
            self.backbone.register_forward_hook(partial(_tick, bar)),
        ):
            torch.manual_seed(self.arguments.seed)
            for number, tokens in decode([queries[p] for p in order], [lengths[p] for p in order]):
                code = list(takewhile(lambda token: token != self.eos, tokens))
                position, sample = divmod(number, self.samples)
                text = self.collator.tokenizer.decode(code, clean_up_tokenization_spaces=False)
                programs[order[position]][sample] = text
                bar.update()
        return programs

    def _limit(self, prompt_length: int) -> int:
        return min(self.arguments.max_new_tokens, self.model.config.max_length - prompt_length)

    def _prompts(self, queries: Sequence[Query]) -> tuple[torch.Tensor, dict[str, Any]]:
        batch = send_to_device(self.collator.for_generation(queries), self.model.device)
        return self.model.embed_prompts(**batch), batch

    def _prompt(self, query: Query) -> Prompt:
        embeddings, batch = self._prompts([query])
        return Prompt(batch["input_ids"][0].tolist(), embeddings[0], self._limit(embeddings.shape[1]))

    def _choose(self, logits: torch.Tensor) -> torch.Tensor:
        if not self.sampled:
            return logits.argmax(-1)
        # Sampling sorts the vocabulary, which takes several times the memory of the logits.
        chances = (self._warp(None, part.float()).softmax(-1) for part in logits.split(32))
        return torch.cat([torch.multinomial(part, 1)[:, 0] for part in chances])

    def _through_slots(self, queries: Sequence[Query], lengths: list[int]) -> Iterator[tuple[int, list[int]]]:
        slots = max(self.samples, min(self.arguments.batch_size, len(queries) * self.samples))
        decoder = SlotDecoder(self.backbone, self._choose, self.eos, slots, max(lengths) + self._limit(max(lengths)))
        return decoder.decode(map(self._prompt, queries), self.samples)

    def _in_padded_batches(self, queries: Sequence[Query], lengths: list[int]) -> Iterator[tuple[int, list[int]]]:
        """For backbones with sliding windows, recurrent layers or attention biases."""
        sampling = {"temperature": self.arguments.temperature, "top_p": self.arguments.top_p, "top_k": 0}
        # The backbone's own settings, such as a repetition penalty, would fill in whatever ours leave open.
        backbone = copy.copy(self.backbone)
        backbone.generation_config = GenerationConfig(eos_token_id=self.eos, pad_token_id=self.eos)
        number = start = 0
        while start < len(queries):
            limit = self._limit(lengths[start])
            batch = lengths[start : start + max(1, self.arguments.batch_size // self.samples)]
            end = start + sum(self._limit(length) == limit for length in batch)
            embeddings, prompts = self._prompts(queries[start:end])
            outputs = backbone.generate(
                inputs_embeds=embeddings,
                attention_mask=prompts["attention_mask"],
                max_new_tokens=limit,
                num_return_sequences=self.samples,
                do_sample=self.sampled,
                **(sampling if self.sampled else {}),
            )
            yield from enumerate(outputs.tolist(), number)
            number, start = number + len(outputs), end
