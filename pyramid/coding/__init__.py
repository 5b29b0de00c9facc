"""What a coding agent's logs teach: episodes of work, lessons and commands, and when to hand them back."""
