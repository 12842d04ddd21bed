"""Classifiers, and the catalogue that names them."""
