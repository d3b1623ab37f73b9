"""A stored model and its data, made ready for `evaluate`, `predict` and `report`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from datasets import Dataset, DatasetDict, concatenate_datasets
from transformers.integrations.deepspeed import unset_hf_deepspeed_config

from hf_okt.core.arguments import option, parse_arguments
from hf_okt.core.data.arguments import BaseDataArguments
from hf_okt.core.data.builder import SplitBuilder
from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.distributed.processes import once, portable, start_processes
from hf_okt.core.errors import UserError, listing
from hf_okt.core.models.base import stored_config
from hf_okt.core.plugins import PluginArguments, import_plugins

Loaded = TypeVar("Loaded")


@dataclass
class LoadingArguments(PluginArguments):
    revision: str | None = option(None, "The branch, tag or commit of a model on the Hub.")
    use_cpu: bool = option(False, "Use the CPU although there is a GPU.")


@dataclass
class BackboneLoadingArguments(LoadingArguments):
    model_name_or_path: str | None = option(None, "Where the backbone is, if not where it was in training.")
    trust_remote_code: bool = option(False, "Run the code that the backbone's repository brings.")


@dataclass(frozen=True)
class Built:
    """What a builder made, in a form that all processes can hold. `name` is that of the source, without its folders."""

    name: str
    splits: DatasetDict
    record: LocalRecord
    notes: list[str]

    def rows_in(self, split: str) -> Dataset:
        """The rows of a split or of `all`, with a column `split`."""
        chosen = {name: rows for name, rows in self.splits.items() if split in (name, "all")}
        if not chosen:
            present = listing(map(str, self.splits))
            raise UserError(f"--split {split} is empty for {self.name}. Choose from {present}.")
        return concatenate_datasets(
            [rows.add_column("split", [str(name)] * len(rows)) for name, rows in chosen.items()]
        )


def build(make_builder: Callable[[], SplitBuilder]) -> Built:
    """Read and build in the main process alone."""

    def work() -> Built:
        builder = make_builder()
        return Built(builder.reading.name, portable(builder.dataset()), builder.record, builder.notes)

    return once(work)


def parse_for_model(
    command: str, argv: Sequence[str], data_class: type[BaseDataArguments], loading_class: type, *more: type
) -> tuple[Any, ...]:
    """Parse `MODEL [flags]` into the model's name and an instance of each class, and join the other processes.

    The data is read as it was in training, unless the flags say otherwise.
    """
    model, *flags = argv
    program, classes = f"hf-okt {command} MODEL", [data_class, loading_class, *more]
    loading = parse_arguments(program, classes, flags)[1]
    import_plugins(loading.plugin)
    config = stored_config(model, revision=loading.revision)
    data, *others = parse_arguments(program, classes, flags, data_class.inherited(config))
    data.check_for(model, config)
    start_processes(loading.use_cpu)
    return model, data, *others


def load_as_asked(load: Callable[..., Loaded], model: str, loading: LoadingArguments) -> Loaded:
    """Call `load`, which takes the arguments of `from_pretrained`, for this process's device."""
    options = {name: value for name, value in vars(loading).items() if name not in ("use_cpu", "plugin")}
    unset_hf_deepspeed_config()  # After training under ZeRO-3, the backbone would be loaded in partitions.
    return load(model, device=start_processes(loading.use_cpu), **options)
