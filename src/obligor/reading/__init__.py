"""A file to a typed table, by saved parse rules. It knows nothing of outcomes."""
