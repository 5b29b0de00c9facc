"""What every kind of the LLM's work has in common. A job is one request, so an agent can take it as well as an API."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, TypeVar

from pyramid.llm.prompts import Fields, load_prompt, size_of
from pyramid.llm.session import Request, Session
from pyramid.models.llm import Llm, Schema
from pyramid.store.space import Store
from pyramid.text.tokens import count_tokens

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

Item = TypeVar("Item")

# Models skip things in more than this, and agents cut off a command's output.
_MOST_TOKENS = 7_000
_FEWEST_TOKENS = 300


@dataclass
class Stage:
    store: Store
    llm: Llm
    embedder: Callable[[], Embedder | None]
    # How many inputs a request may have. It falls when one does not fit.
    most: int = 200

    kind: ClassVar[str]
    prompt: ClassVar[str]
    schema: ClassVar[Schema]
    # The data's share of what the instructions leave of the window. The rest is for thoughts and the reply.
    share: ClassVar[float] = 0.5

    @property
    def room(self) -> int:
        """For the data of one request, in tokens."""
        return room_in(self.llm, self.store, self.prompt, self.share)

    def gather(self, waiting: Sequence[str], eager: bool) -> tuple[Sequence[str], Sequence[str]]:
        """The inputs of the next request, and those that need none."""
        raise NotImplementedError

    def request(self, inputs: Sequence[str]) -> Request | None:
        """None if nothing is left to ask."""
        raise NotImplementedError

    def skip(self, inputs: Sequence[str]) -> None:
        """Called, with the write lock and in a transaction, for inputs that turned out to need no request."""

    def apply(self, session: Session, reply: Fields) -> None:
        """Check the reply, and store it within `session.committing`."""
        raise NotImplementedError


def room_in(llm: Llm, store: Store, prompt: str, share: float, most: int = _MOST_TOKENS) -> int:
    left = llm.window - size_of(load_prompt(store.layout, prompt).turns)
    return max(min(int(left * share), most), _FEWEST_TOKENS)


def fitting(items: Iterable[Item], size: Callable[[Item], int], room: int) -> list[Item]:
    """The first, and as many more as there is room for."""
    taken: list[Item] = []
    for item in items:
        if (room := room - size(item)) < 0 and taken:
            break
        taken.append(item)
    return taken


def within(text: str, room: int) -> str:
    """Whole if it has no more tokens than that, and else both its ends."""
    tokens = count_tokens(text)
    end = len(text) * room // (2 * tokens) if tokens > room else 0
    return f"{text[:end]} … {text[-end:]}" if end else text


class Aliases(dict[str, str]):
    def add(self, letter: str, id: str) -> str:
        alias = f"{letter}{sum(each[0] == letter for each in self) + 1}"
        self[alias] = id
        return alias
