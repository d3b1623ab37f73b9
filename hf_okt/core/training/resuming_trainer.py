"""What the Trainer needs so that a killed run, once resumed, ends as an unbroken one."""

import logging
import re
import shutil
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from transformers import EarlyStoppingCallback, Trainer

from hf_okt.core.distributed.launch import gathered
from hf_okt.core.errors import UserError
from hf_okt.core.io.writing import writing
from hf_okt.core.models.weights import digest_of
from hf_okt.core.training.resume_checks import (
    check_resumable,
    check_same_inputs,
    is_whole,
    last_whole,
    sizes_and_checksums,
    write_manifest,
)


def _is_true_alarm(record: logging.LogRecord) -> bool:
    """The Trainer warns of checkpoints a moment apart, and that `--save_steps 0.25` is not the steps it came to."""
    message = str(record.msg)
    mismatches = re.findall(r"([^ ]+) [(]from args", message)
    return "mtime may not be" not in message and not (mismatches and all(m.startswith("0.") for m in mismatches))


logging.getLogger("transformers.trainer_utils").addFilter(_is_true_alarm)


class ResumingTrainer(Trainer):
    _input_digests: dict[str, str] | None = None

    def input_digests(self) -> dict[str, str]:
        """What a run trains on, by the name that a user knows it by. A resumed run must have the same.

        The backbone is told by some of its frozen embeddings, which no folder, precision or quantisation changes.
        """
        layers = (module for module in self.model.modules() if isinstance(module, torch.nn.Embedding))
        frozen = next((layer.weight for layer in layers if not layer.weight.requires_grad), None)
        if frozen is None:
            return {}
        with gathered([frozen]):
            return {"backbone": digest_of({"embeddings": frozen[::64].bfloat16().cpu()})}

    def train(self, resume_from_checkpoint: Any = None, *other: Any, **named: Any) -> Any:
        """`resume_from_checkpoint=True` passes over half-written checkpoints."""
        if resume_from_checkpoint is True:
            resume_from_checkpoint = last_whole(Path(self.args.output_dir))
            if resume_from_checkpoint is None:
                raise UserError(f"{self.args.output_dir} has no whole checkpoint to resume from. Start without one.")
        digests = self.input_digests() if resume_from_checkpoint or self.args.save_strategy != "no" else {}
        self._input_digests = digests
        if resume_from_checkpoint:
            check_resumable(Path(resume_from_checkpoint), self.args)
            check_same_inputs(Path(resume_from_checkpoint), digests)
            resume_from_checkpoint = str(resume_from_checkpoint)
        return super().train(resume_from_checkpoint, *other, **named)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        """Leave none half written, unless the process is killed."""
        checkpoint = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
        try:
            with writing(checkpoint):
                super()._save_checkpoint(model, trial)
        except BaseException:
            if self.args.should_save and not is_whole(checkpoint):
                shutil.rmtree(checkpoint, ignore_errors=True)
            raise

    def _save_rng_state(self, output_dir: str) -> None:
        """This is each process's last file. Only once all have theirs may the main one go on to delete old ones."""
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()
        own = sizes_and_checksums(Path(output_dir)) if self.is_local_process_zero() else {}
        seen = gather_object([own])
        if self.args.should_save:
            write_manifest(Path(output_dir), seen, self.args, self._input_digests)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        # With several processes, the loader that skips batches is wrapped too deeply to tell a sampler the epoch.
        dataloader.set_epoch(int(self.state.epoch))
        return super().get_resumed_dataloader(dataloader, num_batches)

    def _run_epoch(self, *arguments: Any, **named: Any) -> None:
        """The Trainer asks only after a step whether to stop, so a run resumed at its end would take one more."""
        out_of_patience = any(
            isinstance(callback, EarlyStoppingCallback)
            and callback.early_stopping_patience_counter >= callback.early_stopping_patience
            for callback in self.callback_handler.callbacks
        )
        if self.state.global_step and (out_of_patience or self.state.global_step >= self.state.max_steps):
            self.control.should_training_stop = True
        else:
            super()._run_epoch(*arguments, **named)
