"""What this machine's hardware does well."""

import psutil
import torch

# x86 has two sets of bf16 instructions, and Arm one.
_CPU_BF16 = ("avx512_bf16", "amx_bf16", "bf16")


def default_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def native_bf16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is several times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and any(torch.cpu.get_capabilities().get(name) for name in _CPU_BF16)


def best_dtype(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if native_bf16(device) else torch.float32


def memory_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return psutil.virtual_memory().total
