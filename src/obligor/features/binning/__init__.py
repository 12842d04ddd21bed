"""Optimal bins and their weights of evidence."""
