"""Backbones with transformers' own heads, tuned fully and under LoRA."""

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from hf_okt.core.finetune.classifier import ClassifierConfig, ClassifierModel
from hf_okt.core.finetune.model import TunedConfig, TunedModel
from hf_okt.core.training.trainer import BaseTrainingArguments
from tests.contract.cases import tiny_backbone

TEXTS = ["a stack is last in, first out", "a queue is first in, first out"]


class Writer(TunedModel):
    auto_class = AutoModelForSeq2SeqLM

    def __init__(self, config, backbone):
        super().__init__(config, backbone)
        self.post_init()

    def forward(self, **batch):
        return self.backbone(**batch)


def made(model_class, config, tmp_path):
    return model_class.for_training(config, BaseTrainingArguments(str(tmp_path), use_cpu=True, bf16=False))


def trained_and_reloaded(model, batch, folder):
    optimizer = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], 0.05)
    for _ in range(2):
        model(**batch).loss.backward()
        optimizer.step()
    model.eval().save_pretrained(folder)
    torch.manual_seed(1)
    torch.testing.assert_close(type(model).from_pretrained(folder)(**batch).logits, model(**batch).logits)
    return load_file(folder / "model.safetensors")


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_a_classifier_reloads_exactly_and_ignores_padding(kind, lora, tmp_path):
    backbone = str(tiny_backbone(kind, tmp_path / "backbone", TEXTS))
    model = made(ClassifierModel, ClassifierConfig(model_name_or_path=backbone, lora=lora, num_outputs=3), tmp_path)
    assert model.is_decoder == (kind == "gpt2")
    ids, mask = torch.tensor([[5, 6, 7, 1], [8, 1, 1, 1]]), torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0]])
    batch = {"input_ids": ids, "attention_mask": mask, "labels": torch.tensor([0, 2])}
    stored = trained_and_reloaded(model, batch, tmp_path / "model")
    assert any("word_embeddings" in name or "wte" in name for name in stored) != lora
    torch.testing.assert_close(model(ids, mask).logits[1], model(ids[1:, :2], mask[1:, :2]).logits[0])


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("kind", ["t5", "untied_t5"])
def test_added_tokens_train_at_both_ends_and_are_stored(kind, lora, tmp_path):
    backbone = str(tiny_backbone(kind, tmp_path / "backbone", TEXTS))
    new = AutoConfig.from_pretrained(backbone).vocab_size
    model = made(Writer, TunedConfig(model_name_or_path=backbone, lora=lora, added_tokens=[new, new + 1]), tmp_path)
    ids, state = torch.tensor([[new, 5, new + 1]]), torch.ones(16)

    def ends():
        tables = model.backbone.encoder.embed_tokens, model.backbone.decoder.embed_tokens
        return [*(table(ids)[0].detach() for table in tables), model.backbone.lm_head(state)[ids[0], None].detach()]

    before = ends()
    trained_and_reloaded(model, {"input_ids": ids, "labels": ids}, tmp_path / "model")
    assert [(now != old).any(1).tolist() for now, old in zip(ends(), before, strict=True)] == [
        [True, not lora, True]
    ] * 3
