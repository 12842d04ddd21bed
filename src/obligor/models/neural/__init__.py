"""The networks and their one training loop."""
