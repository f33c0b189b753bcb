"""The networks, their losses, and the compiled steps that train them."""
