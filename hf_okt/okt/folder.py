"""A model folder: the model, its tokenizer, and a local file of what must not be shared."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerBase

from hf_okt.core.arguments import settings_of
from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.data.splits import Assignment
from hf_okt.core.hub.staging import stored_tokenizer
from hf_okt.core.models.base import stored_config
from hf_okt.courses.history import Histories
from hf_okt.okt.collator import DataCollatorForGranularDKT, DataCollatorForOKT
from hf_okt.okt.data.pass_fail import DataCollatorForPassFail
from hf_okt.okt.data.prompts import PromptSettings
from hf_okt.okt.model.configuration import GranularDKTConfig, OKTConfig
from hf_okt.okt.model.modeling import GranularDKTModel, OKTModel, TracingModel


def record_of(histories: Histories, trained_on: Iterable[str]) -> LocalRecord:
    """Who was in which split, and each problem's tests."""
    splits = histories.splits | dict.fromkeys(trained_on, "train")
    pairs = {(histories.submissions[name].student, split) for name, split in splits.items()}
    students = dict(sorted(pairs))
    assignment = Assignment("student", students) if len(students) == len(pairs) else Assignment("submission", splits)
    test_cases = {name: problem.test_cases for name, problem in histories.problems.items()}
    return LocalRecord(assignment, private={"test_cases": test_cases})


def read_record(model: str | Path) -> tuple[Assignment, dict[str, list[dict[str, Any]]]]:
    record = LocalRecord.read(model, "student")
    return record.assignment, record.private.get("test_cases", {})


def load_config(model: str | Path) -> OKTConfig:
    stored = stored_config(model)
    return (GranularDKTConfig if stored["model_type"] == GranularDKTConfig.model_type else OKTConfig).from_dict(stored)


def load_model(model: str | Path, **options: Any) -> tuple[TracingModel, PreTrainedTokenizerBase]:
    """A model of either class with its tokenizer. The options are those of `from_pretrained`."""
    hub = {name: options.get(name) for name in ("revision", "token")}
    outcomes_only = stored_config(model, **hub)["model_type"] == GranularDKTConfig.model_type
    loaded = (GranularDKTModel if outcomes_only else OKTModel).from_pretrained(model, **options)
    return loaded, stored_tokenizer(model, options.get("trust_remote_code", False), **hub)


def collator_for(config: OKTConfig, tokenizer: PreTrainedTokenizerBase, course: Any) -> Any:
    """The collator that builds batches as the model of `config` expects them."""
    if isinstance(config, GranularDKTConfig):
        return DataCollatorForGranularDKT(tokenizer, course)
    collator = DataCollatorForPassFail if config.outcomes == "text" else DataCollatorForOKT
    return collator(tokenizer, course, **settings_of(PromptSettings, config))
