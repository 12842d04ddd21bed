"""The scorecard: choosing its columns, giving each bin its points, and its tables."""
