"""Commands for a home that several people or agents use: spaces, tokens, sharing and the audit log."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from pyramid.cli.flags import Add, agreed, confirmation, whole_number
from pyramid.cli.output import counted, moment, show, source_line, warn
from pyramid.errors import PyramidError
from pyramid.home.layout import find_layout, space_folder
from pyramid.home.rights import EVERY_SPACE, RIGHTS, Space, Token
from pyramid.home.users import space_of, user_meant
from pyramid.memory import Memory
from pyramid.memory.home import Home
from pyramid.records import Shared
from pyramid.text import arguments
from pyramid.text.times import parse_time


def declare(add: Add) -> None:
    command = add("spaces", spaces, "list, create or remove the home's spaces", opens_home=False)
    command.add_argument("action", nargs="?", choices=("list", "create", "remove"), default="list")
    command.add_argument("name", nargs="?", metavar="NAME")
    command.add_argument("--kind", choices=("person", "agent", "team"), help="whose it is (default: person)")
    confirmation(command)

    command = add(
        "token",
        token,
        "create, list or revoke the server's access tokens",
        "One with no rights named may do everything. Once a home has had a token, its server always asks for one.",
        opens_home=False,
    )
    command.add_argument("action", nargs="?", choices=("create", "list", "revoke"), default="list")
    command.add_argument(
        "which", nargs="?", metavar="NAME", help="a name for a new token; an id or name to revoke"
    )
    command.add_argument("--name", help="the same as NAME")
    for right, what in (
        ("read", "read"),
        ("write", "read and write in"),
        ("admin", "also erase from and export"),
    ):
        command.add_argument(
            f"--{right}", action="append", metavar="SPACE", help=f"it may {what} this space; * is every space"
        )
    command.add_argument("--metrics", action="store_true", help="it may read /metrics")
    command.add_argument(
        "--rate", type=whole_number, default=0, metavar="N", help="at most N requests a minute"
    )

    command = add(
        "share",
        share,
        "copy a record, skill or wiki page into a team's space",
        "It shows what goes, and asks first.",
    )
    command.add_argument("item", metavar="ITEM", help="a record's id, a skill's name or a wiki page's path")
    command.add_argument("--to", required=True, metavar="SPACE")
    command.add_argument(
        "--evidence", action="store_true", help="with a page or skill, also the words behind it"
    )
    confirmation(command)

    command = add("audit", audit, "show what each token read and changed, newest first", opens_home=False)
    command.add_argument("--token", metavar="ID", help="only this token, by its id or name")
    command.add_argument("--since", metavar="TIME")
    command.add_argument("--limit", type=whole_number, default=100, metavar="N", help="default: 100")
    command.add_argument("--offset", type=whole_number, default=0, metavar="N", help="skip the first N")
    command.add_argument("--drop-before", metavar="TIME", help="remove the entries from before then")
    # Unlike other commands, it covers every space unless one is named.
    command.add_argument("--in", dest="within", metavar="SPACE", help="only this space")


def _home(options: Namespace) -> closing[Home]:
    return closing(Home(find_layout(options.home, options.space, {})))


def spaces(options: Namespace) -> None:
    if (options.action == "list") != (options.name is None):
        options.usage_error("name the space to create or remove, and none to list them")
    with _home(options) as home:
        if options.action == "create":
            home.create_space(options.name, options.kind)
        listed = [each for each in home.spaces() if options.name in (None, each.name)]
    if options.action == "remove":
        if not listed:
            raise PyramidError(f'There is no space "{options.name}". `pyramid spaces` lists them.')
        return _remove(home, listed[0], options)
    value = listed[0] if options.action == "create" else listed
    return show(options, value, (f"{each.kind:<7} {each.name}" for each in listed))


def _remove(home: Home, space: Space, options: Namespace) -> None:
    going = home.remove_space(space, dry_run=True)
    copies = f", and what it shared into {', '.join(going['shared_into'])}" if going["shared_into"] else ""
    what = (
        f'"{space.name}": {counted(going["messages"], "message")}, {counted(going["files"], "file")}{copies}'
    )
    if not options.yes or options.dry_run:
        warn(f"This would remove {what}.")
    if is_done := agreed(options, "Remove it for good?"):
        going = home.remove_space(space, dry_run=False)
    show(options, going, [f"Removed {what}."] * is_done)


def token(options: Namespace) -> None:
    name = arguments.optional_name(options.which or options.name, "name")
    given = ((space, right) for right in RIGHTS for space in getattr(options, right) or ())
    rights = {space_of(space) if user_meant(space) else space: right for space, right in given}
    for space in rights.keys() - {EVERY_SPACE}:
        space_folder(space)
    if options.action != "create" and (rights or options.metrics or options.rate):
        options.usage_error("rights and a rate go with `token create`")
    with _home(options) as home:
        tokens = home.tokens
        if options.action == "create":
            is_full = not rights and not options.metrics
            if is_full:
                rights = {EVERY_SPACE if options.space == "default" else options.space: "admin"}
            metrics = options.metrics or rights.get(EVERY_SPACE) == "admin"
            made, secret = tokens.create(name or "", rights, metrics, options.rate)
            show(options, {**vars(made), "token": secret}, secret)
            warn(
                f"Rights: {_rights(made)}. It is shown only once; `pyramid token revoke {made.id}` withdraws it."
            )
        elif options.action == "revoke":
            revoked = tokens.revoke(name or options.usage_error("name the token to revoke"))
            show(options, revoked, f"Revoked {revoked.id}.")
        else:
            show(options, listed := tokens.every(), map(_token_line, listed))
            if not listed and not options.json:
                warn("No tokens. Without one, the server answers only on loopback.")


def _rights(token: Token) -> str:
    listed = [f"{right} {space}" for space, right in token.rights.items()] + ["metrics"] * token.metrics
    return ", ".join([*listed, *[f"{token.rate} a minute"] * bool(token.rate)]) or "none"


def _token_line(token: Token) -> str:
    state = "revoked" if token.revoked_at else "valid"
    return f"{token.id}  {token.created_at[:10]}  {state:<8} {token.name or '-'}  ({_rights(token)})"


def share(memory: Memory, options: Namespace) -> None:
    result = memory.share(options.item, to=options.to, evidence=options.evidence, dry_run=True)
    if not options.json:
        show(options, result, _parcel_lines(result))
    if agreed(options, f'Copy this into "{options.to}"?'):
        result = memory.share(options.item, to=options.to, evidence=options.evidence)
    draft = " Someone there must approve it: pyramid skills approve." * str(result.copy).startswith("skills/")
    show(options, result, [f'Shared as {result.copy} in "{result.to}".{draft}'] * bool(result.copy))


def _parcel_lines(shared: Shared) -> Iterator[str]:
    yield shared.text.rstrip()
    yield ""
    yield (
        "The evidence that goes with it:"
        if shared.evidence
        else "No evidence goes with it; --evidence adds it."
    )
    for source in shared.evidence:
        yield (
            f"  {source_line(source)}" if len(source.quote) <= 300 else f"  {source.speaker}:\n{source.quote}"
        )


def audit(options: Namespace) -> None:
    within = options.within or (None if options.space == "default" else options.space)
    with _home(options) as home:
        if options.drop_before:
            dropped = home.accesses.drop_before(parse_time(options.drop_before, "--drop-before"))
            return show(options, {"dropped": dropped}, f"Removed {dropped:,} from the audit log.")
        since = arguments.optional_time(options.since, "--since")
        named = [each.id for each in home.tokens.every() if options.token in (each.id, each.name)]
        if options.token and len(named) != 1:
            raise PyramidError(
                f'{len(named)} tokens have the name or id "{options.token}". `pyramid token list` shows them.'
            )
        token = named[0] if options.token else None
        found = home.accesses.latest(token, within, since, options.limit, options.offset)
    if not found and not options.json:
        warn(f"The log has nothing that fits{f' in the space {within}' * bool(within)}.")
    lines = (
        f"{moment(e.at)}  {e.token}  {'ok' if e.allowed else 'refused':<7} {e.action}  {e.space}  {' '.join(e.ids)}"
        for e in found
    )
    return show(options, found, map(str.rstrip, lines))
