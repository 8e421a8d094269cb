"""One kind of coding task in each file."""
