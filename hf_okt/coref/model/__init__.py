"""The model, its configuration and its parts."""
