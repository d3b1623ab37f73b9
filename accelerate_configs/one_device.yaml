# One process, on one GPU or the CPU.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
num_machines: 1
num_processes: 1
mixed_precision: "no" # The recipes choose the precision that the hardware supports.
