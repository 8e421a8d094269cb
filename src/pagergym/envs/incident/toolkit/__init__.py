"""What faults are built from: file edits, shell commands, names and shared parts."""
