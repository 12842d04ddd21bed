"""The parts of a saved pipeline, each in a format that holds data and no code."""
