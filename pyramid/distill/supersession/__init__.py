"""Whether one statement repeats, replaces, contradicts or sits beside another. Pure functions."""

from pyramid.distill.supersession.claims import Claim, Judgement, Verdict
from pyramid.distill.supersession.corrections import amend
from pyramid.distill.supersession.judging import judge, keys

__all__ = ["Claim", "Judgement", "Verdict", "amend", "judge", "keys"]
