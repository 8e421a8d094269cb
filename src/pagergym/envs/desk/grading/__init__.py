"""Scale a shift's points between idling and the reference, and give the verdict."""
