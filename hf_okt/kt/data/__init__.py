"""From a file to each student's interactions."""
