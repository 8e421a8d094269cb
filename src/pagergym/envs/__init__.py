"""The environments, and the registry that finds them."""
