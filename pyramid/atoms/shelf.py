"""The trained readers and judges that are at hand, each loaded once per process, and fetching those that aren't."""

from __future__ import annotations

import logging
import threading
import time
from functools import cache
from typing import TYPE_CHECKING

from pyramid.models.catalog import BASES, ENGLISH, MULTILINGUAL, NO_MODEL, WEIGHTS, as_onnx
from pyramid.settings import Settings

if TYPE_CHECKING:
    from pyramid.atoms.judge import Judge
    from pyramid.atoms.reader import Reader
    from pyramid.models.tuned import Tuned, Vocabulary

log = logging.getLogger("pyramid.models")

# Raise one with new weights: atoms say which version made them, and matter vectors of two versions don't compare.
VERSIONS = {"reader": 3, "judge": 2}
MEGABYTES = {ENGLISH: 91, MULTILINGUAL: 480}
_RETRY_SECONDS = 600

_loading, _fetching = threading.Lock(), threading.Lock()
_failed_at: dict[str, float] = {}
# The languages whose models are there, and would not load.
_broken: set[str] = set()


def name_of(job: str, language: str) -> str:
    return f"{job}-{VERSIONS[job]}+{language}"


class Shelf:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._found: set[str] = set()

    def has(self, language: str) -> bool:
        if self._settings.embedding_model == NO_MODEL or language in _broken:
            return False
        # It is asked for every message and atom.
        if language not in self._found and BASES[language].is_here():
            self._found.add(language)
        return language in self._found

    def languages(self) -> list[str]:
        return [language for language in BASES if self.has(language)]

    def reader(self, language: str) -> Reader | None:
        from pyramid.atoms.reader import Reader

        return Reader(model) if self.has(language) and (model := _load("reader", language)) else None

    def judge(self, language: str) -> Judge | None:
        from pyramid.atoms.judge import Judge

        return Judge(model) if self.has(language) and (model := _load("judge", language)) else None

    def refusal(self, language: str) -> str | None:
        """The setting that forbids fetching this language's model, if one does."""
        if self._settings.embedding_model == NO_MODEL:
            return f'embedding_model is "{NO_MODEL}"'
        return (
            None
            if language == ENGLISH or self._settings.fetch_multilingual
            else "fetch_multilingual is false"
        )

    def has_failed(self, language: str) -> bool:
        return language in _failed_at or language in _broken

    def fetch(self, language: str) -> None:
        """The hub's client shows the progress. After a failure it is not tried again for a while."""
        if BASES[language].is_here() or self.refusal(language):
            return
        with _fetching:
            if (
                self.has(language)
                or time.monotonic() - _failed_at.get(language, -_RETRY_SECONDS) < _RETRY_SECONDS
            ):
                return
            if language == MULTILINGUAL:
                log.warning(
                    "This history is not all in English, so a multilingual model is being fetched, once (%d MB). "
                    "To refuse, interrupt this and set PYRAMID_FETCH_MULTILINGUAL=false.",
                    MEGABYTES[language],
                )
            try:
                BASES[language].fetch()
            except Exception as error:
                _failed_at[language] = time.monotonic()
                log.info("The %s reader could not be fetched (%s).", language, type(error).__name__)


def _load(job: str, language: str) -> Tuned | None:
    with _loading:
        try:
            return None if language in _broken else _tuned(job, language)
        except Exception as error:
            _broken.add(language)
            log.warning(
                "The %s %s could not be loaded (%s). Remove %s to have it fetched again.",
                *(language, job, type(error).__name__, BASES[language].file("config.json").parents[2]),
            )
            return None


@cache
def _tuned(job: str, language: str) -> Tuned:
    from pyramid.models.tuned import Tuned

    tuning = WEIGHTS / f"{job}-{language}.npz"
    return Tuned(name_of(job, language), _vocabulary(language), as_onnx(BASES[language], tuning), tuning)


@cache
def _vocabulary(language: str) -> Vocabulary:
    from pyramid.models.tuned import Vocabulary

    base = BASES[language]
    return Vocabulary(base.file("tokenizer.json"), base.file(base.weights))
