import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer, BatchEncoding, DataCollatorWithPadding

from hf_okt import DataCollatorForWildTime, UserError
from hf_okt.core.finetune.classifier import ClassifierTrainingArguments
from hf_okt.drift.modeling import DriftConfig, DriftModel
from hf_okt.drift.trainer import DriftTrainer
from tests.drift.simulated import LABELS, simulated_news

SHAPES = {
    "dict": lambda n, features, label: {**features, "label": label, "note": f"row {n}"},
    "pair": lambda n, features, label: (features, label),
    "replayed": lambda n, features, label: ((features, label), {"period": f"p{n}", "age": n}),
    "indexed": lambda n, features, label: (n, (features, label)),
    "indexed by tensors": lambda n, features, label: (torch.tensor(n), (features, torch.tensor(label))),
}
KINDS = [dict, BatchEncoding, lambda row: BatchEncoding(row, tensor_type="pt", prepend_batch_axis=True)]
ONE = {"input_ids": [5, 6]}


@pytest.fixture(scope="module")
def collator(tiny):
    return DataCollatorForWildTime(AutoTokenizer.from_pretrained(tiny()))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(st.lists(st.integers(4, 40), min_size=1, max_size=6), st.integers(0, 2)), min_size=1),
    shape=st.sampled_from(list(SHAPES)),
    kind=st.sampled_from(KINDS),
)
def test_a_batch_has_the_shape_of_its_examples_and_leaves_them_unchanged(collator, rows, shape, kind):
    examples = [
        SHAPES[shape](n, kind({"input_ids": list(ids), "attention_mask": [1] * len(ids)}), label)
        for n, (ids, label) in enumerate(rows)
    ]
    before, numbers = repr(examples), list(range(len(rows)))
    batch = collator(examples)
    assert repr(examples) == before
    if shape == "dict":
        features, labels = batch, batch["labels"]
        assert batch["note"] == [f"row {n}" for n in numbers]
    elif shape == "pair":
        features, labels = batch
    elif shape == "replayed":
        (features, labels), metadata = batch
        assert (metadata["period"], metadata["age"].tolist()) == ([f"p{n}" for n in numbers], numbers)
    else:
        indices, (features, labels) = batch
        assert indices.tolist() == numbers
    assert isinstance(features, BatchEncoding)
    assert (labels.tolist(), labels.dtype) == ([label for _, label in rows], torch.int64)
    kept = [
        ids[mask == 1].tolist() for ids, mask in zip(features["input_ids"], features["attention_mask"], strict=True)
    ]
    assert kept == [ids for ids, _ in rows]


def test_plain_dicts_are_padded_as_by_its_base_class(collator):
    rows = [{**collator.tokenizer(text), "label": n} for n, text in enumerate(["goal", "the big old bank"])]
    ours, theirs = (cls(collator.tokenizer, pad_to_multiple_of=8) for cls in (type(collator), DataCollatorWithPadding))
    assert isinstance(ours, DataCollatorWithPadding)
    torch.testing.assert_close(dict(ours(rows)), dict(theirs(rows)))
    assert isinstance(DataCollatorForWildTime(collator.tokenizer, return_tensors="np")([(ONE, 1)])[1], np.ndarray)


def test_metadata_of_any_kind_is_kept_exactly(collator):
    def batched(*values):
        return collator([((ONE, 0), value) for value in values])[1]

    assert batched(1_600_000_001.5, 3).tolist() == [1_600_000_001.5, 3]
    assert batched(torch.ones(2), torch.zeros(2)).tolist() == [[1, 1], [0, 0]]
    assert batched({"a": 1}, None, [1, 2]) == [{"a": 1}, None, [1, 2]]


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([(ONE, 1, 2)], r"is \(features, int, int\)"),
        ([[ONE, 1]], "is list"),
        ([("text", 1)], r"is \(str, int\)"),
        ([({"text": "goal"}, 1)], r"is \(dict, int\)"),
        ([("first", (ONE, 1))], r"is \(str, \(features, int\)\)"),
        ([(0, ((ONE, 1), {}))], r"is \(int, \(\(features, int\), dict\)\)"),
        ([(torch.arange(2), (ONE, 1))], "index .* is not one number"),
        ([(ONE, "sport")], "label 'sport' is not one number"),
        ([({"input_ids": [[1], [2]]}, 1)], "hold 2 texts"),
        ([(ONE, 1), (0, (ONE, 1))], "of one shape"),
        ([ONE, ONE | {"label": 1}], "different keys"),
        ([], "has none"),
    ],
)
def test_any_other_shape_is_a_clear_error(collator, examples, message):
    with pytest.raises(UserError, match=message):
        collator(examples)


def test_a_tokenizer_without_padding_is_not_changed(tiny):
    tokenizer = AutoTokenizer.from_pretrained(tiny("gpt2"))
    features, _ = DataCollatorForWildTime(tokenizer)([(ONE, 0), ({"input_ids": [7]}, 1)])
    assert features["attention_mask"].tolist() == [[1, 1], [1, 0]]
    assert tokenizer.pad_token is None


def test_the_trainer_trains_the_same_model_on_each_shape(collator, tiny, tmp_path):
    flags = {"max_steps": 3, "learning_rate": 0.01, "save_strategy": "no", "disable_tqdm": True}
    args = ClassifierTrainingArguments(str(tmp_path), use_cpu=True, bf16=False, **flags)
    start = DriftModel.for_training(DriftConfig(model_name_or_path=str(tiny()), num_outputs=3), args)
    rows = [(collator.tokenizer(text), LABELS.index(label)) for text, label, _ in simulated_news(6).values]
    outcomes = []
    for shaped in SHAPES.values():
        examples = [shaped(n, *row) for n, row in enumerate(rows)]
        trainer = DriftTrainer(copy.deepcopy(start), args, collator, examples, examples)
        trainer.train()
        scores = trainer.evaluate()
        outcomes.append((trainer.model.weights_digest(), scores["eval_accuracy"], scores["eval_loss"]))
    assert len(set(outcomes)) == 1
    assert all(not weight.equal(start.get_parameter(name)) for name, weight in trainer.model.named_parameters())
