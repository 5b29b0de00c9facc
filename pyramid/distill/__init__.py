"""Turning messages into atoms, and atoms into scenarios and personas."""
