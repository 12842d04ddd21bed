"""The one runner, tuning, and the comparison of models."""
