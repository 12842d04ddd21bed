"""From a lender's loan tape to a default-probability model that holds on new loans."""

__version__ = "0.1.0"
