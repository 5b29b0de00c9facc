"""Finding what is relevant in every layer, and packing it for an agent. Nothing here calls an LLM."""
