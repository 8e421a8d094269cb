"""The grader. It asks from outside the host wherever it can, and with fresh random values."""
