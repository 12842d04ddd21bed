"""Simulated loan books whose true default probability is known."""
