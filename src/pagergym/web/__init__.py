"""The web console and the shareable report."""
