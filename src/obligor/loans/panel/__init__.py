"""Panels: tapes with a row per loan and period."""
