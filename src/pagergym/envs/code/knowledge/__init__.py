"""The knowledge base: its sections, its search and the tools that read it."""
