"""The grader. It looks at the host from outside, and believes nothing that runs on it."""
