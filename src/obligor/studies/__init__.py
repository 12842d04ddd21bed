"""One short recipe for each published study."""
