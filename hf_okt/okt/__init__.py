"""Open-ended knowledge tracing: predict the next program of a student, and the tests it will fail."""
