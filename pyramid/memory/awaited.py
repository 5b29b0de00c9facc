"""`Memory` and `Memories` for async programs. Each method runs the plain one in a thread."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Callable, Coroutine, Mapping
from functools import partial, wraps
from threading import Lock
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from pyramid.home.layout import DEFAULT_SPACE
from pyramid.memory.memories import Id, Memories
from pyramid.memory.memory import Memory, PathLike

Plain = TypeVar("Plain", Memory, Memories)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Awaited(Generic[Plain]):
    """What it stands for is opened on first use, since that waits for the disk."""

    def __init__(self, opener: Callable[[], Plain]) -> None:
        self._opener: Callable[[], Plain] = opener
        self._opened: Plain | None = None
        self._opening = Lock()

    def _plain(self) -> Plain:
        with self._opening:
            if self._opened is None:
                self._opened = self._opener()
            return self._opened

    async def close(self) -> None:
        if self._opened is not None:
            await to_thread(self._opened.close)

    async def __aenter__(self) -> Self:
        await to_thread(self._plain)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _awaited(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> Callable[Concatenate[_Awaited[Any], Arguments], Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def call(self: _Awaited[Any], /, *given: Arguments.args, **named: Arguments.kwargs) -> Result:
        # By name, as a user's memory has its own form of each method.
        result: Result = await to_thread(lambda: getattr(self._plain(), method.__name__)(*given, **named))
        return result

    return call


class AsyncMemory(_Awaited[Memory]):
    """The methods of `Memory`, awaited."""

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        space: str = DEFAULT_SPACE,
        background: bool = True,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(partial(Memory, home, space=space, background=background, settings=settings))

    append = _awaited(Memory.append)
    add = _awaited(Memory.add)
    remember = _awaited(Memory.remember)
    import_files = _awaited(Memory.import_files)
    process = _awaited(Memory.process)
    sync = _awaited(Memory.sync)
    reread = _awaited(Memory.reread)
    context = _awaited(Memory.context)
    recall = _awaited(Memory.recall)
    answer = _awaited(Memory.answer)
    atoms = _awaited(Memory.atoms)
    log = _awaited(Memory.log)
    conversations = _awaited(Memory.conversations)
    entities = _awaited(Memory.entities)
    status = _awaited(Memory.status)
    pin = _awaited(Memory.pin)
    retract = _awaited(Memory.retract)
    retract_file = _awaited(Memory.retract_file)
    conflicts = _awaited(Memory.conflicts)
    resolve = _awaited(Memory.resolve)
    merge_entity = _awaited(Memory.merge_entity)
    split_entity = _awaited(Memory.split_entity)
    versions = _awaited(Memory.versions)
    revert = _awaited(Memory.revert)
    trace = _awaited(Memory.trace)
    report = _awaited(Memory.report)
    check = _awaited(Memory.check)
    forget = _awaited(Memory.forget)
    prune = _awaited(Memory.prune)
    export = _awaited(Memory.export)
    backup = _awaited(Memory.backup)
    restore = _awaited(Memory.restore)
    share = _awaited(Memory.share)
    reindex = _awaited(Memory.reindex)
    digest = _awaited(Memory.digest)
    redistil = _awaited(Memory.redistil)
    proposals = _awaited(Memory.proposals)
    next_work = _awaited(Memory.next_work)
    submit_work = _awaited(Memory.submit_work)
    offload = _awaited(Memory.offload)
    canvas = _awaited(Memory.canvas)
    tasks = _awaited(Memory.tasks)
    steps = _awaited(Memory.steps)
    drill = _awaited(Memory.drill)
    compact = _awaited(Memory.compact)
    skills = _awaited(Memory.skills)
    approve_skill = _awaited(Memory.approve_skill)
    install_skills = _awaited(Memory.install_skills)
    ingest = _awaited(Memory.ingest)
    amend = _awaited(Memory.amend)
    code = _awaited(Memory.code)


class _AsyncMember(AsyncMemory):
    """It holds nothing open, and asks for the user's memory at each call."""

    def __init__(self, opener: Callable[[], Memory]) -> None:
        self._opener, self._opened = opener, None

    def _plain(self) -> Memory:
        return self._opener()


class AsyncMemories(_Awaited[Memories]):
    """The methods of `Memories`, awaited."""

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        background: bool = True,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(partial(Memories, home, background=background, settings=settings))

    def __getitem__(self, id: Id) -> AsyncMemory:
        return _AsyncMember(lambda: self._plain()[id])

    # Without these, Python would try every whole number as an id.
    __iter__ = __contains__ = None

    ids = _awaited(Memories.ids)
    erase = _awaited(Memories.erase)
    import_files = _awaited(Memories.import_files)
