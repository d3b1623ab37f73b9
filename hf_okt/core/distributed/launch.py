"""How a run is spread over processes, and which ways of spreading it cannot work."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from accelerate.state import AcceleratorState
from accelerate.utils import DistributedType, parse_flag_from_env, patch_environment
from transformers import TrainingArguments

from hf_okt.core.errors import UserError

FSDP, ZERO_3 = "FSDP", "ZeRO-3"


def sharding_of(args: TrainingArguments) -> str | None:
    """`FSDP`, or `ZeRO-` and DeepSpeed's stage. None for one process, and for DDP."""
    if args.deepspeed_plugin is not None:
        return f"ZeRO-{args.deepspeed_plugin.zero_stage}"
    return FSDP if args.fsdp or parse_flag_from_env("ACCELERATE_USE_FSDP") else None


def shards_weights(args: TrainingArguments) -> bool:
    return sharding_of(args) in (FSDP, ZERO_3)


def weight_shards(args: TrainingArguments) -> int:
    """Over how many memories the frozen weights are spread. Processes on a CPU share one."""
    return args.world_size if shards_weights(args) and args.device.type != "cpu" else 1


def check_launch(args: TrainingArguments, quantization: str) -> None:
    """Refuse a combination that would fail late or train wrongly, and name one that works."""
    sharding = sharding_of(args)
    started = int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1
    if started != args.world_size and args.world_size == 1:
        raise UserError(f"{started} processes cannot work together on {args.device.type}. Add --use_cpu true.")
    if args.save_on_each_node:
        raise UserError("--save_on_each_node is not supported. Give all nodes one --output_dir on a shared disk.")
    if sharding and args.distributed_state.distributed_type == DistributedType.NO:
        raise UserError(f"{sharding} needs a launcher. Start it with `accelerate launch --config_file FILE.yaml`.")
    if shards_weights(args) and quantization != "none":
        raise UserError(
            f"--quantization {quantization} cannot be sharded by {sharding}. Add --quantization none, or keep it "
            "under accelerate_configs/ddp.yaml or deepspeed_zero2.yaml, which give each process the whole backbone."
        )
    if sharding == FSDP:
        _check_fsdp(args.fsdp_plugin_args or {})
    elif sharding and "optimizer" in args.deepspeed_plugin.deepspeed_config:
        raise UserError(
            "DeepSpeed's own `optimizer` would give all parts one learning rate. Take it out of the DeepSpeed "
            "configuration, and choose one with --optim."
        )


def _check_fsdp(flags: dict[str, object]) -> None:
    if int(str(flags.get("fsdp_version", os.environ.get("FSDP_VERSION", 1)))) != 2:
        raise UserError("FSDP 1 is not supported. Set `fsdp_version: 2`, as accelerate_configs/fsdp.yaml does.")
    if flags.get("activation_checkpointing", parse_flag_from_env("FSDP_ACTIVATION_CHECKPOINTING")):
        raise UserError(
            "FSDP's own activation checkpointing renames the weights. Turn it off, and pass "
            "--activation_checkpointing true."
        )


@contextmanager
def without_sharding() -> Iterator[None]:
    """Arguments and Trainers made within the block use plain DDP, whatever the launch asked for."""
    with patch_environment(ACCELERATE_USE_FSDP="false", ACCELERATE_USE_DEEPSPEED="false"):
        yield
    # accelerate keeps the first Trainer's way of distributing for all later ones.
    AcceleratorState._reset_state()


@contextmanager
def gathered(weights: Iterable[torch.Tensor]) -> Iterator[None]:
    """Within the block, weights that ZeRO-3 has partitioned are whole. The main process's changes to them last."""
    partitioned = [weight for weight in weights if hasattr(weight, "ds_id")]
    if not partitioned:
        yield
        return
    from deepspeed import zero

    with zero.GatheredParameters(partitioned, modifier_rank=0):
        yield
