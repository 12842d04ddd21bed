"""Errors, settings, progress, atomic writes and the shapes of results."""
