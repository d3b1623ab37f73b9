"""Clusters as marked text: how they are written, decoded and read back."""
