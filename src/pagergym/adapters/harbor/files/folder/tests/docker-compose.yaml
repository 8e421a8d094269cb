# The grader builds its image and makes its sandboxes with namespaces and mounts of its own.
services:
  main:
    privileged: true
