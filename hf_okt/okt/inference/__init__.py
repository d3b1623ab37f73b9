"""Asking a trained model: about a recorded submission, a class, or one request."""
