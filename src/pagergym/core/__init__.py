"""Task ids, tools, the episode loop and grades. No I/O and no frameworks."""
