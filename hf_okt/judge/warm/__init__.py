"""Ways around starting a sandbox, a compiler or an interpreter for every command.

Each is taken only where it can leave nothing behind. Wherever one cannot answer, the command gets a new sandbox.
"""
