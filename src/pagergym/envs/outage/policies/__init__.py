"""The reference responder, and the cheats that the audit plays."""
