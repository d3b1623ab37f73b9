"""`hf-okt report`: predicted against given scores, and the largest disagreements, on one HTML page."""
