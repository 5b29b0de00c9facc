"""Copies of memory: exports, backups, shares between spaces, and moves between stores."""
