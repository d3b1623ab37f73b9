"""`hf-okt report`: each student's mastery over time, on one HTML page."""
