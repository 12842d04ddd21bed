"""Probability to points, grades, reasons, cut-off and price."""
