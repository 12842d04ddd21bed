"""A trained network as data."""
