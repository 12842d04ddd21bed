"""Loans as 64x64 images, a convolutional network, and its hybrids."""
