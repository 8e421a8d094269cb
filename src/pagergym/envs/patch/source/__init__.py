"""The shop's source code as a task has it."""
