"""Pure functions over text and time."""
