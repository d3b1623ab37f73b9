"""Writing programs, token by token."""
