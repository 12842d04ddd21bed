"""The parts of the blend: its members, and the cross-validation that weights them."""
