"""The Trainer, and the course of a run."""
