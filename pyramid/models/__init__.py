"""Local models. Nothing heavy is imported until a model is asked for."""
