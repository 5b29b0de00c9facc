"""Markdown files that people and the product both write: parsing, merging and guarded writes."""
