"""Checks for columns written after the decision. Each module looks for one kind of sign."""
