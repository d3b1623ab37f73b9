"""Judge a whole course: its outcomes and evidence, their agreement with the log, and the audit of its tests."""
