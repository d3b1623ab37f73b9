"""What every model shares: saving and loading, backbones, LoRA and losses."""
