"""Devices, and runs of several processes."""
