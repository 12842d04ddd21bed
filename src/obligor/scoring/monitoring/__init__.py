"""Checking a saved model on newer loans: drift, and back-tests on matured outcomes."""
