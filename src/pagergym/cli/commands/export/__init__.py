"""Write runs and tasks in the formats of other tools."""
