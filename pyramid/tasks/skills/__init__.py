"""Skills: drafted from the steps of tasks, approved by a person, and installed for agents."""
