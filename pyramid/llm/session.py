"""One job's requests to the model: within the day's cap, on the job's account, and stored only if still sound."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta

from pyramid.editing.reconcile import read_edits
from pyramid.llm.prompts import Fields, load_prompt, read_reply
from pyramid.models.llm import BadReplyError, Llm, Messages, NotNowError, Schema, TimedOutError
from pyramid.records import Proposal
from pyramid.store.costs import Spending
from pyramid.store.llm_jobs import StoredJob
from pyramid.store.space import Store
from pyramid.text.limits import STATEMENT_CHARACTERS
from pyramid.text.names import make_id
from pyramid.text.secrets import mask_secrets
from pyramid.text.times import now
from pyramid.text.tokens import count_tokens


class OutdatedError(Exception):
    """Something was erased while the model worked, or another worker has finished the job."""


@dataclass(frozen=True)
class Request:
    prompt: str
    data: object
    schema: Schema
    # The id behind each short alias in the data. Models miscopy ids.
    shown: Mapping[str, str] = field(default_factory=dict)


def made_by(store: Store, prompt: str) -> str:
    return f"{store.settings.llm} ({load_prompt(store.layout, prompt).version})"


class Session:
    """`job` keeps count of what the requests cost, whether or not they succeed."""

    def __init__(self, store: Store, llm: Llm, job: StoredJob) -> None:
        self.store, self.llm = store, llm
        self.job = replace(job, proposed=0, held_back=0)
        self._held: list[Proposal] = []
        self._claims: list[tuple[Proposal, object, list[str]]] = []

    def ask(self, request: Request) -> Fields:
        self.llm.check()
        messages = self.begin(request)
        try:
            reply = self.llm.complete(messages, request.schema)
        except TimedOutError:
            self.charge(sum(count_tokens(message["content"]) for message in messages), 0)
            raise
        self.charge(reply.input_tokens, reply.output_tokens)
        if reply.truncated:
            raise BadReplyError("The model's reply was cut off.")
        return read_reply(reply.text, request.schema)

    def begin(self, request: Request) -> Messages:
        messages = load_prompt(self.store.layout, request.prompt).messages(request.data)
        self._check_cap(sum(count_tokens(message["content"]) for message in messages))
        self.job = replace(self.job, shown=request.shown, made_by=made_by(self.store, request.prompt))
        return messages

    def charge(self, input_tokens: int, output_tokens: int) -> None:
        job, cost = self.job, self.llm.price(input_tokens, output_tokens) or 0.0
        Spending(self.store.home_db).add(input_tokens + output_tokens, cost)
        tokens = job.input_tokens + input_tokens, job.output_tokens + output_tokens
        self.job = replace(job, input_tokens=tokens[0], output_tokens=tokens[1], cost=job.cost + cost)

    def _check_cap(self, tokens: int) -> None:
        settings = self.store.settings
        used, spent = Spending(self.store.home_db).today()
        cost = self.llm.price(tokens, 0)
        if used + tokens > settings.llm_daily_tokens:
            cap = f"{settings.llm_daily_tokens:,} tokens (llm_daily_tokens)"
        elif cost and spent + cost > settings.llm_daily_cost:
            cap = f"${settings.llm_daily_cost:g} (llm_daily_cost)"
        else:
            return
        midnight = datetime.combine(now().date() + timedelta(days=1), time()).astimezone()
        raise NotNowError(f"The daily cap of {cap} is reached.", (midnight - now()).total_seconds())

    def count(self, proposals: int = 1, held_back: int = 0) -> None:
        job = self.job
        self.job = replace(job, proposed=job.proposed + proposals, held_back=job.held_back + held_back)

    def hold_back(self, kind: str, text: str, reason: str, cites: Iterable[str], quote: str = "") -> None:
        self._held.append(self._proposal(kind, text, reason, cites, quote))
        self.count(0, 1)

    def put_to_a_second_look(
        self,
        kind: str,
        text: str,
        cites: Iterable[str],
        claim: object,
        quote: str = "",
        lenders: Iterable[str] = (),
    ) -> None:
        """It is erased with any of `cites` and `lenders`."""
        proposal = self._proposal(kind, text, "", cites, quote)
        self._claims.append(
            (replace(proposal, id=make_id("p", proposal.id, claim)), claim, [*proposal.cites, *lenders])
        )

    def _proposal(self, kind: str, text: str, reason: str, cites: Iterable[str], quote: str) -> Proposal:
        text, quote = (mask_secrets(each[:STATEMENT_CHARACTERS]) for each in (text, quote))
        cited = tuple(dict.fromkeys(cites))
        return Proposal(
            make_id("p", kind, text, quote, cited), kind, text, reason, quote, cited, self.job.made_by, now()
        )

    @contextmanager
    def committing(self) -> Iterator[None]:
        """What the block stores commits with the job. Raises OutdatedError if it must not."""
        store = self.store
        with store.write_lock.held():
            read_edits(store)
            with store.transaction():
                if not store.llm_jobs.stands(self.job) or store.erased_since(self.job.erasure):
                    raise OutdatedError
                yield
                for proposal in self._held:
                    store.proposals.hold_back(proposal, self.job.shown.values())
                for proposal, claim, read in self._claims:
                    store.proposals.hold_back(proposal, read, claim)
                store.llm_jobs.add("check", dict.fromkeys(proposal.id for proposal, *_ in self._claims))
                self.job = store.llm_jobs.update(replace(self.job, state="done", error="", shown={}))


# From the kind of job, and what happens if the model fails, to a session for a caller who is waiting.
Asking = Callable[[str, str], AbstractContextManager[Session]]
