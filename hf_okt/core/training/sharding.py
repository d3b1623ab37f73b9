"""What the Trainer needs under FSDP and DeepSpeed, for a model of which only small parts are trained and stored.

The Trainer spares a frozen backbone only when the model is a `PeftModel`. Ours holds more than adapters.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import DistributedType, save_fsdp_optimizer, send_to_device
from torch.distributed.fsdp import FSDPModule, MixedPrecisionPolicy
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.experimental import implicit_replication
from transformers import Trainer
from transformers.integrations.deepspeed import deepspeed_load_checkpoint
from transformers.trainer import SCHEDULER_NAME
from transformers.utils import SAFE_WEIGHTS_NAME

from hf_okt.core.distributed.launch import FSDP, ZERO_3, check_launch, gathered, sharding_of, shards_weights


class ShardingTrainer(Trainer):
    """Every way of launching writes the same `model.safetensors`, and no copy of the backbone."""

    def create_accelerator_and_postprocess(self) -> None:
        check_launch(self.args, self.model.config.quantization)
        if sharding_of(self.args) == FSDP and PartialState().distributed_type == DistributedType.MULTI_CPU:
            # torch's FSDP runs on CPUs, but accelerate would fall back to DDP there without a word.
            PartialState().distributed_type = DistributedType.MULTI_GPU
        super().create_accelerator_and_postprocess()
        if shards_weights(self.args):
            # Calling a sharded layer is a collective, so the number of calls must not depend on the batch.
            self.model.loss_chunks = 1
        if self.is_fsdp_enabled:
            self._configure_fsdp()
        elif sharding_of(self.args) == ZERO_3:
            self.model.to(self.args.device)  # DeepSpeed moves the weights of the trained parts, but not their buffers.

    def _configure_fsdp(self) -> None:
        plugin = self.accelerator.state.fsdp_plugin
        plugin.cpu_ram_efficient_loading = False  # Every process has read the backbone already.
        # The backbone is in low precision as it is. The rest stays in fp32 under autocast, as it does under DDP.
        plugin.mixed_precision_policy = MixedPrecisionPolicy()
        plugin.ignored_modules = self.model.unsharded_modules()
        for module in self.model.modules():
            if isinstance(module, torch.nn.RNNBase):
                # cuDNN would move the weights out of the memory that FSDP refills, and they would never change again.
                module.flatten_parameters = lambda: None  # type: ignore[method-assign]

    def autocast_smart_context_manager(self, cache_enabled: bool | None = True) -> AbstractContextManager[Any]:
        return self.accelerator.autocast() if self.is_fsdp_enabled else nullcontext()

    def _prepare_input(self, data: Any) -> Any:
        """Leave precision to the model. Under DeepSpeed, the Trainer would round labels to bf16."""
        return send_to_device(data, self.args.device)

    @contextmanager
    def _stored_parameters(self) -> Iterator[dict[str, torch.Tensor]]:
        """The weights that a model folder holds, open to reading and writing. All processes must enter."""
        for module in self.model.modules():
            if isinstance(module, FSDPModule):
                module.reshard()  # An evaluation leaves copies in place of the shards.
        if self.deepspeed is not None:
            self.deepspeed.empty_partition_cache()
        weights = {name: weight for name, weight in self.model.named_parameters() if self.model.is_stored(name)}
        with torch.no_grad(), gathered(weights.values()), implicit_replication():
            yield weights

    def whole_weights(self) -> dict[str, torch.Tensor]:
        """The weights that a model folder holds, each in one piece. All processes must call it."""
        if not sharding_of(self.args):
            return self.model.stored_weights()
        with self._stored_parameters() as weights:
            whole = (
                (name, each.full_tensor() if isinstance(each, DTensor) else each) for name, each in weights.items()
            )
            return {name: weight.to("cpu", torch.float32, copy=True) for name, weight in whole}

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        if not sharding_of(self.args):
            super()._save_optimizer_and_scheduler(output_dir)
            return
        if self.is_fsdp_enabled:
            plugin = self.accelerator.state.fsdp_plugin
            save_fsdp_optimizer(plugin, self.accelerator, self.optimizer, self.model, output_dir)
        else:
            self.deepspeed.save_checkpoint(output_dir, exclude_frozen_parameters=True)
        if self.args.should_save:
            torch.save(self.lr_scheduler.state_dict(), Path(output_dir, SCHEDULER_NAME))

    def _prepare_for_training(self, max_steps: int, train_dataloader: Any, resume_from_checkpoint: str | None) -> Any:
        if not (self.is_deepspeed_enabled and resume_from_checkpoint):
            return super()._prepare_for_training(max_steps, train_dataloader, resume_from_checkpoint)
        prepared = super()._prepare_for_training(max_steps, train_dataloader, None)
        deepspeed_load_checkpoint(self.deepspeed, resume_from_checkpoint, load_module_strict=False)
        self._load_optimizer_and_scheduler(resume_from_checkpoint)
        return prepared

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        with self._stored_parameters():
            self.model.load_weights(Path(resume_from_checkpoint, SAFE_WEIGHTS_NAME))

    def _load_best_model(self) -> None:
        self.accelerator.wait_for_everyone()
        self._load_from_checkpoint(self.state.best_model_checkpoint)
