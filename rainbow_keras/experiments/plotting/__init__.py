"""Reading learning curves, and drawing them."""
