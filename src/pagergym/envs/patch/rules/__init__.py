"""What one shop does and the next does not: rules that commits added to the usual source."""
