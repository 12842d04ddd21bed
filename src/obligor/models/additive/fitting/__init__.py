"""What the additive models are fitted with: features, terms and trees."""
