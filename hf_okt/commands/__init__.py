"""Each command, written once over a `Task`. Only the task's own parts import torch."""
