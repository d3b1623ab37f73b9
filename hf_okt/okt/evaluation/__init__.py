"""A model beside its baselines."""
