"""Keeping files and memory in step: what a saved file means for the atoms, and rewriting files after a change."""
