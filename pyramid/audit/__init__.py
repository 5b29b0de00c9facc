"""Following memory to its evidence, verifying it, erasing it and copying it."""
