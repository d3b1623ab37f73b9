"""The collator, the model and its decoding."""

import pytest
import torch
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

from hf_okt.coref.arguments import DataArguments, DecodingArguments
from hf_okt.coref.generation.constraints import Grammar, State, is_legal
from hf_okt.coref.generation.decoding import generate
from hf_okt.coref.generation.encoding import examples
from hf_okt.coref.generation.markers import COPY, END, SEQ2SEQ_TYPES, Markers, with_markers
from hf_okt.coref.inference import Predictor
from hf_okt.coref.model.configuration import CorefConfig
from hf_okt.coref.model.modeling import CorefModel
from hf_okt.coref.scorer import score
from hf_okt.coref.trainer import CorefTrainingArguments, JointSampler
from tests.contract.cases import tiny_backbone
from tests.coref.simulated import CONSTRAINED, EXAMPLE, MARKINGS, stories, texts

SHORT = {"sentences": [["Bob", "</m>", "|"]], "clusters": []}


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5")
    for kind in ("t5", "untied_t5"):
        tokenizer = AutoTokenizer.from_pretrained(tiny_backbone(kind, folder / kind, texts()))
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 4, "decoder_start_token_id": 0}
    torch.manual_seed(0)
    T5ForConditionalGeneration(T5Config(vocab_size=len(tokenizer), **sizes)).save_pretrained(folder / "t5")

    def make(backbone="t5", **settings):
        config = CorefConfig(model_name_or_path=str(folder / backbone), max_clusters=4, **settings)
        own = with_markers(tokenizer, config)
        torch.manual_seed(0)
        args = CorefTrainingArguments(str(folder), use_cpu=True, bf16=False)
        model = CorefModel.for_training(config.learn(Markers.of(own, config)), args)
        return Predictor(model.eval(), own, DataArguments())

    return make


def batch_of(predictor, documents):
    return predictor.collator(examples(documents, predictor.segmenter, "max_length", 64))


def fit(predictor, documents, steps):
    batch = batch_of(predictor, documents)
    optimizer = torch.optim.Adam([weight for weight in predictor.model.parameters() if weight.requires_grad], 0.003)
    for _ in range(steps):
        optimizer.zero_grad()
        (loss := predictor.model(**batch).loss).backward()
        optimizer.step()
        if loss < 0.005:
            break


def test_the_collator_pads_and_shifts_both_targets(make):
    predictor = make(seq2seq_type="input_feed")
    batch, shown = batch_of(predictor, [EXAMPLE, SHORT]), predictor.collator.tokenizer.convert_ids_to_tokens
    assert shown(batch["decoder_input_ids"][0, :5]) == ["<pad>", "<m>", "▁Ann", "</m>", "<c0>"]
    assert shown(batch["decoder_input_actions"][0, :5]) == ["<pad>", "<m>", "<copy>", "</m>", "</new>"]
    length = batch["attention_mask"][1].sum()
    assert set(batch["labels"][1, length:].tolist()) == set(batch["decoder_labels"][1, length:].tolist()) == {-100}
    assert batch["decoder_labels"][1, :length].equal(batch["input_ids"][1, :length])
    assert not set(batch["input_ids"][1].tolist()) & set(predictor.model.config.added_tokens)


@pytest.mark.parametrize("name", ["action-two_steps", "full_seq-one_step", "input_feed-integer", "short_seq"])
def test_padding_changes_no_loss(make, name):
    predictor = make(**MARKINGS[name])
    together = predictor.model(**batch_of(predictor, [EXAMPLE, SHORT])).loss_sums
    apart = [predictor.model(**batch_of(predictor, [each])).loss_sums for each in (EXAMPLE, SHORT)]
    torch.testing.assert_close(together, torch.cat(apart))


def outputs_with_their_loss(predictor, sources, beams):
    """Fails unless each output is legal. The loss is that of training, on the output."""
    outputs, markers, features = (
        generate(predictor.model, predictor.collator, sources, beams),
        predictor.collator.markers,
        [],
    )
    for source, output in zip(sources, outputs, strict=True):
        grammar, state, actions = Grammar(source, markers), State(), []
        for token in output:
            action = grammar.action_of(state, token)
            assert is_legal(grammar.step(state), action)
            state, actions = grammar.after(state, action), [*actions, markers.tokens[action]]
        assert state.done
        assert [token for token in output if markers.action_of(token) in (COPY, END)] == source.ids
        read = actions if markers.marking.seq2seq_type == "tagging" else output
        features.append({"input_ids": source.ids, "word_ids": source.words, "labels": actions, "decoder_labels": read})
    batch = predictor.collator(features)
    return outputs, batch, predictor.model(**batch)


@pytest.mark.parametrize("name", CONSTRAINED)
def test_a_random_model_decodes_legally_and_as_it_is_trained(make, name):
    predictor = make(**MARKINGS[name], mark_sentence=name.startswith("action"))
    sources = [predictor.segmenter(each, 64)[0] for each in (EXAMPLE | {"speakers": [["Bob"] * 5, ["Tom"] * 3]}, SHORT)]
    _, batch, found = outputs_with_their_loss(predictor, sources, 1)
    assert found.logits.argmax(-1).where(batch["actions"] >= 0, -100).equal(batch["actions"])
    outputs, _, _ = outputs_with_their_loss(predictor, sources, 3)
    assert generate(predictor.model, predictor.collator, sources[1:], 3) == outputs[1:]


def test_enough_beams_find_the_likeliest_output(make):
    predictor = make()
    (source,) = predictor.segmenter({"sentences": [["Ann", "ran"]]}, 64)
    grammar, tokens, paths, features = (
        Grammar(source, predictor.collator.markers),
        predictor.model.config.action_tokens,
        [(State(), [])],
        [],
    )
    for state, path in paths:
        if state.done:
            features.append({"input_ids": source.ids, "word_ids": source.words, "labels": path, "decoder_labels": path})
        legal = [action for action in range(len(tokens)) if is_legal(grammar.step(state), action) and not state.done]
        paths += [(grammar.after(state, action), [*path, grammar.written(state, action)]) for action in legal]
    losses = predictor.model(**predictor.collator(features)).loss_sums[:, 0]
    assert (-losses).exp().sum().item() == pytest.approx(1, abs=1e-4)
    assert generate(predictor.model, predictor.collator, [source], 64) == [features[losses.argmin()]["labels"]]


@pytest.mark.parametrize(
    "settings",
    [*({"seq2seq_type": kind} for kind in SEQ2SEQ_TYPES), MARKINGS["action-integer"], MARKINGS["input_feed-one_step"]],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_every_type_overfits_a_few_documents(make, settings):
    predictor, documents = make(**settings), stories(4)
    gold = [document["clusters"] for document in documents]
    assert score(gold, predictor(documents, DecodingArguments()))["conll_f1"] < 0.7
    fit(predictor, documents, 1000)
    for beams in (1, 2):
        assert score(gold, predictor(documents, DecodingArguments(beams, link_names=False)))["conll_f1"] > 0.95


@pytest.mark.parametrize("kind", ["action", "full_seq"])
@pytest.mark.parametrize(("backbone", "lora"), [("t5", True), ("untied_t5", True), ("untied_t5", False)])
def test_the_markers_embeddings_train_and_are_saved(make, kind, backbone, lora, tmp_path):
    predictor = make(backbone, seq2seq_type=kind, lora=lora)
    model, batch = predictor.model, batch_of(predictor, [EXAMPLE])
    assert (model.backbone.lm_head.weight[:9] == model.backbone.shared.weight[:9]).all() == (backbone == "t5")
    marker_and_word = batch["decoder_input_ids"][0, 1:3]
    before = model.backbone.decoder.embed_tokens(marker_and_word).detach()
    fit(predictor, [EXAMPLE], 3)
    assert all(weight.grad is not None for weight in model.parameters() if weight.requires_grad)
    model.save_pretrained(tmp_path)
    loaded = CorefModel.from_pretrained(tmp_path)
    assert (loaded.backbone.decoder.embed_tokens(marker_and_word) != before).any(1).tolist() == [True, not lora]
    torch.testing.assert_close(loaded(**batch).logits, model(**batch).logits)


def test_large_corpora_are_drawn_anew_each_epoch_from_the_seed():
    segments = [{"corpus": "large" if n >= 3 else "small", "labels": [0] * n} for n in range(40)]

    def epoch(number, seed=0):
        sampler = JointSampler(segments, 6, 2, seed)
        sampler.set_epoch(number)
        assert len(sampler) == len(set(sampler)) == 9
        assert {0, 1, 2} <= set(sampler)
        return list(sampler)

    assert epoch(1) == epoch(1)
    assert set(epoch(0)) != set(epoch(1)) != set(epoch(1, seed=1))
