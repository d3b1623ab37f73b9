"""The parts that every task shares. Nothing here imports a task."""
