"""Checks for columns written after the decision. `find_leaks` runs them in order."""
