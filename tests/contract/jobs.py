"""Run several commands in each process of one launch, each under its own accelerate configuration."""

import gc
import importlib.util
import json
import os
import sys
import traceback
from pathlib import Path
from unittest import mock

from accelerate import PartialState
from accelerate.commands import launch
from transformers.integrations.deepspeed import unset_hf_deepspeed_config

from hf_okt.cli import main


def run(job, outcome):
    def in_place_of_torchrun(_):
        main(job["argv"])
        outcome.write_text(f"{PartialState().num_processes} processes")

    unset_hf_deepspeed_config()
    flags = launch.launch_command_parser().parse_args(["--config_file", job["config"], "--main_process_port=0", "-"])
    try:
        with mock.patch.object(launch, "_run_torchrun", in_place_of_torchrun):
            launch.launch_command(flags)
    except (Exception, SystemExit):
        outcome.write_text(traceback.format_exc())


if __name__ == "__main__":
    if importlib.util.find_spec("deepspeed"):
        importlib.import_module("deepspeed").ops.__compatible_ops__ = {}  # Else it first compiles an all-reduce.
    importlib.import_module("hf_okt.core.training.run")
    gc.freeze()  # The libraries collect garbage often, and would go through all that is imported each time.
    plan = Path(sys.argv[1])
    for name, job in json.loads(plan.read_text()).items():
        run(job, plan.with_name(f"{name}.{os.environ['RANK']}"))
