"""`hf-okt report`: the matrix of trained-until by tested-on, and the labels that drift, on one HTML page."""
