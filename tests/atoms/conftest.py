from datetime import UTC, datetime

import pytest

from pyramid.atoms.findings import statement
from pyramid.atoms.languages import language_of
from pyramid.atoms.passages import Turn
from pyramid.atoms.provisional import ProvisionalReader
from pyramid.atoms.shelf import Shelf
from pyramid.models.catalog import BASES
from pyramid.records import Message
from pyramid.settings import Settings

MONDAY = datetime(2026, 3, 9, 10, tzinfo=UTC)


@pytest.fixture(scope="session")
def shelf():
    for base in BASES.values():
        base.fetch()
    return Shelf(Settings())


@pytest.fixture(scope="session")
def read(shelf):
    """The statements in one message, perhaps written `after` one by the assistant."""

    def statements(text, after=None, speaker="user", provisional=False):
        before = (Message("m-0before", after, "assistant", "assistant", "chat", MONDAY),) if after else ()
        message = Message("m-0said00", text, "user", speaker, "chat", MONDAY)
        reader = ProvisionalReader() if provisional else shelf.reader(language_of(text))
        return [statement(message, each) for each in reader.read(Turn(message, before)).findings]

    return statements
