"""What fault families are built from: file edits, shell commands and shared base classes."""
