"""The image, booted hosts, one-shot jails and the warm pool."""
