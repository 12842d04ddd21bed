"""Transformers: imputing, encoding, binning, text, ranking, resampling and images."""
