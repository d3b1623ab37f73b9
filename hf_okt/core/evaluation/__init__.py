"""From per-row results to figures with intervals, and their files."""
