"""The `expert` tier: move a working package to another registry client, and break no caller."""
