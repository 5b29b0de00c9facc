"""Memory for a chat as it goes on: what each prompt is told, and storing each turn once."""
