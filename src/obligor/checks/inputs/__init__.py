"""Checks of what a column is, whatever the outcome: an id, a protected trait, a price, a code."""
