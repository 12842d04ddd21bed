"""The scoring service and its form."""
