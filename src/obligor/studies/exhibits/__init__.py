"""Tables and charts that several studies share."""
