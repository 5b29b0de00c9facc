"""Putting one question to the model, within the day's cap and on a job's account."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, time, timedelta

from pyramid.llm.prompts import Fields, Schema, load_prompt, read_reply
from pyramid.models.llm import BadReplyError, Llm, NotNowError
from pyramid.records import Proposal
from pyramid.store.costs import Spending
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.space import Store
from pyramid.text.limits import STATEMENT_CHARACTERS
from pyramid.text.names import make_id
from pyramid.text.secrets import mask_secrets
from pyramid.text.times import now
from pyramid.text.tokens import count_tokens


def made_by(store: Store, prompt: str) -> str:
    return f"{store.settings.llm_model} ({load_prompt(store.layout, prompt).version})"


class Session:
    """The requests of one job. `job` keeps count of what they cost, whether or not they succeed."""

    def __init__(self, store: Store, llm: Llm, job: StoredJob) -> None:
        self.store, self._llm = store, llm
        self.job = replace(job, made_by=made_by(store, job.kind), proposed=0, held_back=0)
        self._held: list[Proposal] = []

    def ask(self, prompt: str, data: object, schema: Schema) -> Fields:
        messages = load_prompt(self.store.layout, prompt).messages(data)
        self._check_cap(sum(count_tokens(message["content"]) for message in messages))
        reply = self._llm.complete(messages, schema)
        cost = self._llm.price(reply.input_tokens, reply.output_tokens) or 0.0
        Spending(self.store.home_db).add(reply.input_tokens + reply.output_tokens, cost)
        self.job = replace(
            self.job,
            input_tokens=self.job.input_tokens + reply.input_tokens,
            output_tokens=self.job.output_tokens + reply.output_tokens,
            cost=self.job.cost + cost,
        )
        if reply.truncated:
            raise BadReplyError("The model's reply was cut off.")
        return read_reply(reply.text, schema)

    def _check_cap(self, tokens: int) -> None:
        settings = self.store.settings
        used, spent = Spending(self.store.home_db).today()
        cost = self._llm.price(tokens, 0)
        if used + tokens > settings.llm_daily_tokens:
            cap = f"{settings.llm_daily_tokens:,} tokens (llm_daily_tokens)"
        elif cost and spent + cost > settings.llm_daily_cost:
            cap = f"${settings.llm_daily_cost:g} (llm_daily_cost)"
        else:
            return
        midnight = datetime.combine(now().date() + timedelta(days=1), time()).astimezone()
        raise NotNowError(f"The daily cap of {cap} is reached.", (midnight - now()).total_seconds())

    def count(self, proposals: int) -> None:
        self.job = replace(self.job, proposed=self.job.proposed + proposals)

    def hold_back(self, kind: str, text: str, reason: str, cites: Iterable[str], quote: str = "") -> None:
        text, quote = (mask_secrets(each[:STATEMENT_CHARACTERS]) for each in (text, quote))
        cited = tuple(cites)
        id = make_id("p", kind, text, quote, cited)
        self._held.append(Proposal(id, kind, text, reason, quote, cited, self.job.made_by, now()))

    def finish(self, read: Iterable[str]) -> None:
        """`read` is every message and atom that the model saw. The caller holds the job's transaction."""
        read = list(read)
        for proposal in self._held:
            self.store.proposals.hold_back(proposal, read)
        self.job = self.store.llm_jobs.update(
            replace(self.job, state="done", error="", held_back=len(self._held))
        )


# From the kind of job, and what happens if the model fails, to a session for a caller who is waiting.
Asking = Callable[[str, str], AbstractContextManager[Session]]
