"""One space's reading and judging, and fetching the models that its history needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from pyramid.atoms.shelf import MEGABYTES, Shelf
from pyramid.errors import PyramidError
from pyramid.lazy import Lazy
from pyramid.models.catalog import BASES, ENGLISH, MULTILINGUAL
from pyramid.records import Message
from pyramid.store.jobs import BATCH_MESSAGES, Job
from pyramid.store.space import Store

# They load NumPy, and asking whether there is work must cost nothing.
if TYPE_CHECKING:
    from pyramid.atoms import languages as atom_languages
    from pyramid.atoms import new_atoms, old_atoms, turns
    from pyramid.atoms import rivals as atom_rivals
    from pyramid.atoms.findings import Meaning
else:
    atom_rivals = Lazy("pyramid.atoms.rivals")
    new_atoms = Lazy("pyramid.atoms.new_atoms")
    atom_languages = Lazy("pyramid.atoms.languages")
    turns = Lazy("pyramid.atoms.turns")
    old_atoms = Lazy("pyramid.atoms.old_atoms")

# A history needs the multilingual model if, of its messages, this many and this share are not in English.
_ENOUGH_FOREIGN = ((20, 0.0), (3, 0.05), (1, 0.5))


def _needs_multilingual(foreign: int, total: int) -> bool:
    return any(foreign >= max(count, share * total) for count, share in _ENOUGH_FOREIGN)


class Distiller:
    def __init__(self, store: Store) -> None:
        self._store, self.shelf = store, Shelf(store.settings)

    @cached_property
    def rivals(self) -> atom_rivals.Rivals:
        return atom_rivals.Rivals(self._store, self.shelf)

    def distil(self, job: Job) -> None:
        new_atoms.distil(self._store, job, self.shelf, self.rivals)

    def weigh(self, message: Message, start: int, end: int) -> Meaning | None:
        """What the reader makes of words that an agent chose. None if there is no reader for their language."""
        reader = turns.reader_for(self.shelf, atom_languages.language_of(message.text), message.text)
        return reader.weigh(turns.turn_of(self._store, message), start, end) if reader else None

    def has_unjudged(self) -> bool:
        return bool(self._store.matters.queued(self.shelf.languages(), 1))

    def judge_queued(self) -> None:
        """With the judges at hand. It fetches none, since a hook or a reader may be waiting."""
        if self.has_unjudged():
            new_atoms.judge_queued(self._store, self.shelf, self.rivals)

    def fetch_needed(self) -> None:
        store = self._store
        if not self.shelf.has(ENGLISH) and store.messages.last_seq():
            self.shelf.fetch(ENGLISH)
        if not self.shelf.has(MULTILINGUAL) and not self.shelf.refusal(MULTILINGUAL):
            foreign = store.readings.count_awaiting(MULTILINGUAL) + store.matters.count_awaiting(MULTILINGUAL)
            if _needs_multilingual(foreign, store.readings.count()):
                self.shelf.fetch(MULTILINGUAL)

    def fetch_for(self, messages: list[str]) -> list[str]:
        """Returns those that a trained reader can then read. The others keep the atoms that they have."""
        languages = {
            id: atom_languages.language_of(message.text)
            for start in range(0, len(messages), BATCH_MESSAGES)
            for id, message in self._store.messages.get(messages[start : start + BATCH_MESSAGES]).items()
        }
        counts = Counter(languages.values())
        needed = [
            each for each in counts if each == ENGLISH or _needs_multilingual(counts[each], len(messages))
        ]
        for language in needed:
            self.shelf.fetch(language)
        if not (at_hand := [each for each in counts if self.shelf.reader(each) and self.shelf.judge(each)]):
            why = self.shelf.refusal(min(needed)) or "it is not available"
            raise PyramidError(f"Rereading needs the {min(needed)} model, but {why}. Nothing was changed.")
        return [id for id in messages if languages.get(id) in at_hand]

    def upgradable(self) -> list[str]:
        """The messages that were read without a model which is at hand by now."""
        return [id for language in self.shelf.languages() for id in self._store.readings.awaiting(language)]

    def reread(
        self,
        messages: list[str],
        take_edits: Callable[[], object],
        write_files: Callable[[], object],
        progress: Callable[[int, int | None], None] | None = None,
    ) -> None:
        old_atoms.reread(self._store, self.shelf, self.rivals, messages, take_edits, write_files, progress)

    def notices_of_models(self) -> list[str]:
        """What a person should know of messages that were read without a model, and what to do about it."""
        store, found = self._store, []
        for language in BASES:
            stated = store.matters.count_awaiting(language) if language == ENGLISH else 0
            if count := store.readings.count_awaiting(language) + stated:
                gives = (
                    "provisional atoms" if language == ENGLISH else "provisional atoms in Chinese, else none,"
                )
                found.append(
                    f"Messages read without the {language} model: {count:,}. They give {gives} "
                    f"and changes are not noticed; {self._cure(language)}."
                )
        return found

    def _cure(self, language: str) -> str:
        if refusal := self.shelf.refusal(language):
            return f"{refusal}, so it is not fetched"
        if self.shelf.has(language):
            return "`pyramid process` reads them again"
        if self.shelf.has_failed(language):
            return "it is not available, and they are read again once it is"
        command = "process" if language == ENGLISH else "reread"
        return f"`pyramid {command}` fetches it ({MEGABYTES[language]} MB) and reads them again"

    def notices(self) -> list[str]:
        store, found = self._store, self.notices_of_models()
        done = store.messages.count_spoken(store.jobs.queued, store.jobs.unfinished())
        if (old := done - store.readings.count()) > 0:
            found.append(
                f"Messages read by an earlier version: {old:,}. `pyramid reread` reads them better, "
                "and keeps all that you edited, pinned or deleted."
            )
        return found
