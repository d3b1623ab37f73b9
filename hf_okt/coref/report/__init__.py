"""`hf-okt report`: documents with their clusters in colour, on one HTML page."""
