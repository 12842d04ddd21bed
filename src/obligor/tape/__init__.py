"""From a file to a typed table of loans with their outcome."""
