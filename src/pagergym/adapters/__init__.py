"""One module per outside framework, imported only when used."""
