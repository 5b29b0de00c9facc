"""A home on disk: where its files are, and the small notes that lie beside the databases."""
