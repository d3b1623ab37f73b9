from random import Random

import pytest
import torch

from hf_okt.core.models.packing import packs
from hf_okt.okt.data.rows import histories_of
from hf_okt.okt.generation import generator as generation
from hf_okt.okt.generation.drafts import Draft, Drafter
from hf_okt.okt.generation.generator import GenerationArguments, Generator


@pytest.fixture
def rows(course):
    recorded = histories_of(course).recorded
    return [recorded[name] for name in course["train"].select([0, 3, 7, 20, 31, 12, 25])["submission"]]


def one_token_at_a_time(model, collator, row, limit):
    """Greedy decoding with no cache, no padding and no batch."""
    embeddings, tokens = model.embed_prompts(**collator.for_generation([row])), []
    while len(tokens) < limit:
        token = model.backbone(inputs_embeds=embeddings, use_cache=False).logits[:, -1:].argmax(-1)
        if token == collator.tokenizer.eos_token_id:
            break
        tokens.append(token.item())
        embeddings = torch.cat([embeddings, model.get_input_embeddings()(token)], 1)
    return collator.tokenizer.decode(tokens), len(tokens)


def ending_early(model, eos):
    """Make EOS likely, so that rows end at different times."""

    def favour(_, __, logits):
        logits[..., eos] = logits.topk(2).values[..., 1] + 0.08 * logits.std(-1)
        return logits

    model.backbone.get_output_embeddings().register_forward_hook(favour)


@pytest.mark.parametrize(
    ("backbone", "slots"), [("gpt2", True), ("llama", True), ("gpt2", False), ("llama", False), ("gemma2", False)]
)
@torch.no_grad()
def test_greedy_output_is_the_same_alone_and_in_a_batch(make_model, rows, monkeypatch, backbone, slots):
    model, collator = make_model(backbone)
    assert packs(model.backbone) == (backbone != "gemma2")
    monkeypatch.setattr(generation, "packs", lambda _: slots)
    ending_early(model, collator.tokenizer.eos_token_id)
    alone, lengths = zip(*(one_token_at_a_time(model, collator, row, 16) for row in rows), strict=True)
    assert len(set(lengths)) > 1
    together = Generator(model, collator, GenerationArguments(max_new_tokens=16, batch_size=3))(rows)
    assert together == [[program] for program in alone]


@pytest.mark.parametrize("backbone", ["llama", "gemma2"])
def test_samples_differ_follow_their_seed_and_leave_the_global_one_alone(make_model, rows, backbone):
    model, collator = make_model(backbone)

    def sample(seed):
        arguments = GenerationArguments(max_new_tokens=6, num_samples=3, batch_size=4, seed=seed)
        return Generator(model, collator, arguments, sampled=True)(rows[:3])

    state = torch.get_rng_state()
    samples = sample(1)
    assert [len(set(programs)) for programs in samples] == [3, 3, 3]
    assert samples == sample(1) != sample(2)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("backbone", ["llama", "gemma2"])
def test_samples_of_the_likeliest_token_alone_are_the_greedy_program(make_model, rows, backbone):
    model, collator = make_model(backbone)
    arguments = GenerationArguments(max_new_tokens=6, num_samples=2, batch_size=3, top_p=0.0)
    greedy = Generator(model, collator, arguments)(rows)
    assert Generator(model, collator, arguments, sampled=True)(rows) == [programs * 2 for programs in greedy]


@pytest.mark.parametrize("slots", [True, False])
def test_generation_stops_at_the_last_position_of_the_backbone(make_model, rows, monkeypatch, slots):
    model, collator = make_model("gpt2")
    monkeypatch.setattr(generation, "packs", lambda _: slots)
    model.backbone.get_output_embeddings().register_forward_hook(
        lambda _, __, logits: logits.index_fill(-1, torch.tensor(40), 99.0)
    )
    programs = Generator(model, collator, GenerationArguments(max_new_tokens=1000))(rows[:2])
    assert [len(program) for (program,) in programs] == [512 - len(e.prompt) for e in collator.examples(rows[:2])]


@pytest.mark.parametrize("backbone", ["gpt2", "llama"])
@pytest.mark.parametrize("right", [0.0, 0.7, 1.0])
@torch.no_grad()
def test_drafts_change_no_token_and_right_ones_save_passes(make_model, rows, monkeypatch, backbone, right):
    model, collator = make_model(backbone)
    generator = Generator(model, collator, GenerationArguments(max_new_tokens=20, batch_size=3))
    passes, random, futures = [], Random(0), {}
    model.backbone.register_forward_hook(lambda *_: passes.append(1))
    add = Draft.add

    def remember(draft, token):
        futures[tuple(draft._text)] = token
        add(draft, token)

    def propose(draft, room, _):
        tokens = []
        while len(tokens) < min(room, 6):
            coming = futures.get((*draft._text, *tokens), 5)
            tokens.append(coming if random.random() < right else coming // 2 + 1)
        return tokens

    monkeypatch.setattr(Draft, "add", remember)
    monkeypatch.setattr(Draft, "propose", lambda *_: [])
    plain, plain_passes = generator(rows), len(passes)
    monkeypatch.setattr(Draft, "propose", propose)
    assert generator(rows) == plain
    assert (len(passes) - plain_passes < 0.7 * plain_passes) == (right > 0)


def test_a_draft_continues_the_prompt_or_another_row_within_its_room():
    drafter = Drafter()
    first = Draft(drafter, range(100))
    for token in range(10, 40):
        first.add(token)
    assert first.propose(5, 0.3) == [40, 41, 42, 43, 44]
    assert first.propose(5, 1.0) == []
    second = Draft(drafter, [500, 501])
    assert second.propose(5, 0.0) == []
    for token in range(10, 20):
        second.add(token)
    assert second.propose(3, 0.1) == [20, 21, 22]


def test_generating_leaves_every_weight_as_it_was(make_model, rows):
    model, collator = make_model(lora_output_layer=True)
    before = {name: weight.clone() for name, weight in model.named_parameters()}
    logits = model(**collator(rows)).logits
    Generator(model, collator, GenerationArguments(max_new_tokens=3))(rows)
    assert all(torch.equal(weight, before[name]) for name, weight in model.named_parameters())
    assert torch.equal(model(**collator(rows)).logits, logits)
