"""The main job: audit, split, compare, choose a champion and test it."""
