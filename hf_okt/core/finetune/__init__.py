"""Pretrained models with one of transformers' own heads."""
