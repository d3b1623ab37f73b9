"""What the readers share: problems, tests, outcomes and programs, and their assembly into a `Course`."""
