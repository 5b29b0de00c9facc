"""Long tasks: tool output at the bottom, steps above it, a canvas on top, and skills from what recurs."""
