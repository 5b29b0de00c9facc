"""Commands that an LLM improves, and those that steer its work."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from pyramid.cli import writes
from pyramid.cli.flags import Add, paging, whole_number
from pyramid.cli.output import brief, counted, moment, show, show_page, source_line, warn
from pyramid.memory import Memory
from pyramid.records import Estimate, LlmJob, LlmStatus, Proposal
from pyramid.settings import AGENT

_JOBS_SHOWN = 8


def declare(add: Add) -> None:
    command = add(
        "answer", answer, "answer a question from memory, with citations", "With no LLM, in quotes."
    )
    command.add_argument("question", nargs="+", metavar="QUESTION")
    command.add_argument(
        "--limit", type=whole_number, default=10, metavar="N", help="hits to read (default: 10)"
    )
    command.add_argument("--subject", metavar="NAME", help="only from what is about this person or thing")
    command.add_argument("--as-of", metavar="TIME", help="answer as on that day")

    command = add("digest", digest, "write a day's page: what was learned, what changed, what is open")
    command.add_argument("words", nargs="?", metavar="DAY", help="the same as --day")
    command.add_argument("--day", "--date", metavar="DAY", help="such as 2026-03-09 (default: today)")

    command = add(
        "redistil",
        redistil,
        "give the LLM the history that it has not read",
        "Edits, pins and erasures hold. The daily cap applies.",
    )
    command.add_argument(
        "--conversation",
        metavar="NAME",
        help="only this conversation: its id or title, or the start of either",
    )
    command.add_argument("--since", metavar="TIME", help="only what was said since then")
    command.add_argument("--dry-run", action="store_true", help="only estimate the tokens and the cost")
    command.add_argument("--no-process", action="store_true", help="queue it for `process` or `watch`")

    paging(
        add(
            "proposals",
            proposals,
            "list what the LLM proposed and verification held back, and what it set aside",
        )
    )


def answer(memory: Memory, options: Namespace) -> None:
    reply = memory.answer(
        " ".join(options.question), limit=options.limit, subject=options.subject, as_of=options.as_of
    )
    cited = reply.citations if reply.made_by != "quotes" else ()
    show(options, reply, [reply.text, *(f"  {hit.id}  {source_line(hit.sources[-1])}" for hit in cited)])


def digest(memory: Memory, options: Namespace) -> None:
    page = memory.digest(options.day or options.words)
    show(options, page, page.text.splitlines())
    if waiting := memory.status().waiting:
        warn(f"{counted(waiting, 'message')} not distilled yet. Run `pyramid process`, then this again.")
    if not options.json:
        warn(f"Wrote {memory.path / page.path}." if page.path else f"Nothing to tell of {page.day}.")


def redistil(memory: Memory, options: Namespace) -> int:
    estimate = memory.redistil(
        conversation=options.conversation, since=options.since, dry_run=options.dry_run
    )
    show(options, estimate, _estimate_line(estimate))
    if options.dry_run or options.no_process:
        return 0
    status = writes.finish(memory)
    warn(writes.summary(status))
    return 1 if status.failed else 0


def _estimate_line(estimate: Estimate) -> str:
    if not estimate.messages:
        return "This model has read, or has in its queue, every message that fits."
    cost = "This model has no listed price." if estimate.cost is None else f"About ${estimate.cost:.2f}."
    return (
        f"{counted(estimate.messages, 'message')} to read: about {estimate.input_tokens:,} tokens in "
        f"and {estimate.output_tokens:,} out. {cost}"
    )


def proposals(memory: Memory, options: Namespace) -> None:
    show_page(options, memory.proposals(), _proposal_lines, "Nothing was held back.")


def _proposal_lines(proposal: Proposal) -> str:
    quote = f' "{brief(proposal.quote)}"' * bool(proposal.quote)
    evidence = f"\n    {' '.join(proposal.cites)}{quote}" * bool(proposal.cites or quote)
    undo = (
        f" To bring it back: pyramid retract {proposal.cites[0]} --undo"
        if proposal.kind == "set aside"
        else ""
    )
    return f"{proposal.kind:<9} {brief(proposal.text)}{evidence}\n    {proposal.reason}{undo}"


def status_lines(llm: LlmStatus) -> Iterator[str]:
    yield ""
    yield f"LLM: {llm.model or 'none is set'}"
    tokens = f"{llm.tokens_today:,} of {llm.daily_tokens:,} tokens"
    cost = f", ${llm.cost_today:.4f} of ${llm.daily_cost:.2f}"
    yield f"  Today    {tokens}{cost if llm.priced else '. Its price is not known, so only the token cap holds.'}"
    for_agents = "For an agent: pyramid work next" if llm.waiting and llm.model == AGENT else ""
    yield f"  Waiting  {llm.waiting:,}  {llm.paused or for_agents}".rstrip()
    if llm.held_back:
        yield f"  {counted(llm.held_back, 'proposal')} held back or set aside: pyramid proposals"
    yield from map(_job_line, llm.jobs[:_JOBS_SHOWN])


def _job_line(job: LlmJob) -> str:
    outcome = job.error or (f"{job.held_back} of {job.proposed} held back" if job.proposed else "")
    tokens = f"{job.input_tokens:>6,} in {job.output_tokens:>5,} out"
    return f"  {job.id}  {moment(job.at)}  {job.kind:<7} {job.state:<8} {tokens}  ${job.cost:.4f}  {outcome}".rstrip()
