"""Metrics, significance tests and splits: arrays in, numbers out."""
