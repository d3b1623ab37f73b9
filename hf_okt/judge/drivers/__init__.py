"""Templates of the code that is compiled beside a submission. A package, so that they are installed with it."""
