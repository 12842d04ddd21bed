"""Exposure, loss given default, and the losses still to come in a book."""
