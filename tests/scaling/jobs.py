"""Run several commands in each process of one launch, since starting a process costs more than they do.

A job is a `name`, an accelerate `config`, and `argv`: a recipe with its flags, or those of `hf-okt`. Each process
writes what it saw of a job to NAME.RANK.json, beside the file of jobs.
"""

import gc
import importlib.util
import json
import os
import runpy
import signal
import sys
import time
import traceback
from pathlib import Path
from unittest import mock

import transformers.trainer
from accelerate import PartialState
from accelerate.commands import launch
from torch.distributed.tensor import DTensor
from transformers import Trainer, TrainerCallback
from transformers.integrations.deepspeed import unset_hf_deepspeed_config

from hf_okt.cli import main
from hf_okt.courses import reading

RANK = int(os.environ["RANK"])
seen = {}


class Witness(TrainerCallback):
    def on_train_begin(self, args, state, control, model, **_):
        weights = [weight for name, weight in model.named_parameters() if ".layers." in name or "lstm" in name]
        seen.update(
            world_size=args.world_size,
            distributed_type=PartialState().distributed_type.value,
            sharded=all(isinstance(weight, DTensor) or hasattr(weight, "ds_id") for weight in weights),
            checkpointing=model.is_activation_checkpointing,
            devices=sorted({str(weight.device) for weight in weights}),
            outcomes=[],
        )
        model.register_forward_hook(self.count)

    @staticmethod
    def count(model, _, output):
        if model.training:
            seen["outcomes"].append(output.loss_counts[:, 1].sum().item())


def dying_at(step, save):
    """The second process is killed in a checkpoint, once the first has had the time to get far ahead."""

    def save_or_die(trainer, folder):
        if RANK == 1 and trainer.state.global_step == step:
            time.sleep(1)
            os.kill(os.getpid(), signal.SIGKILL)
        save(trainer, folder)

    return save_or_die


def run(job):
    dying = dying_at(job.get("killed_at"), Trainer._save_rng_state)
    with (
        mock.patch.object(Trainer, "_save_rng_state", dying),
        mock.patch(
            "hf_okt.core.training.resuming_trainer.shutil"
        ),  # As when the whole job is killed, no process tidies up.
        mock.patch.object(sys, "argv", job["argv"]),
        mock.patch("hf_okt.okt.training.read_course", side_effect=reading.read_course) as read,
        mock.patch("kernels.get_kernel", side_effect=OSError) as download,
    ):
        if job["argv"][0].endswith(".py"):
            runpy.run_path(job["argv"][0], run_name="__main__")
        else:
            main(job["argv"])
    seen.update(reads=read.call_count, kernels=download.call_count)


if __name__ == "__main__":
    transformers.trainer.DEFAULT_CALLBACKS.append(Witness)
    if importlib.util.find_spec("deepspeed"):
        import deepspeed

        deepspeed.ops.__compatible_ops__ = {}  # Else it first compiles a faster all-reduce for the CPU.
    gc.freeze()  # The libraries collect garbage often, and would go through all that is imported each time.
    plan = Path(sys.argv[1])
    for job in json.loads(plan.read_text()):
        seen.clear()
        unset_hf_deepspeed_config()
        flags = launch.launch_command_parser().parse_args(
            ["--config_file", job["config"], "--main_process_port=0", "-"]
        )
        started = time.process_time()
        try:
            # accelerate makes its environment of the configuration, and runs the job where it would start processes.
            with mock.patch.object(launch, "_run_torchrun", lambda _, job=job: run(job)):
                launch.launch_command(flags)
        except (Exception, SystemExit):
            seen["error"] = traceback.format_exc()
        seen["cpu_seconds"] = time.process_time() - started
        plan.with_name(f"{job['name']}.{RANK}.json").write_text(json.dumps(seen))
