"""Messages to statements, with no LLM. Rules find and reword clauses; a small classifier judges them."""

from pyramid.distill.extraction.description import Description, describe
from pyramid.distill.extraction.extractor import Extractor
from pyramid.distill.extraction.rewording import standalone

__all__ = ["Description", "Extractor", "describe", "standalone"]
