"""`hf-okt report`: one HTML page about a class, for its teachers."""
