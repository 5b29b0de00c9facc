"""Short-term memory: tool output at the bottom, steps above it, a canvas on top, and skills from what worked."""
