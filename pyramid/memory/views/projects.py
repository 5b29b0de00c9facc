"""Each project of a space: its briefing, its latest pieces of work and its records."""

from __future__ import annotations

from pyramid.coding.briefing import records_of
from pyramid.memory.views.markdown import Json
from pyramid.memory.views.visit import Visit
from pyramid.scenarios.general_pages import general_page
from pyramid.store.views import with_sources
from pyramid.text.owners import is_project_key, owner_of, project_name

_EPISODES, _RECORDS = 15, 30


def projects(visit: Visit) -> list[Json]:
    store, space = visit.store, visit.store.layout.space
    pages = {each.key: each.path for each in store.documents.every("persona")}
    shown = []
    for project in dict.fromkeys([*store.work.projects(), *[space] * is_project_key(space)]):
        said = store.atoms.last_said_by_scenario([owner := owner_of(project)])
        work = [each for each in store.documents.get(said).values() if not general_page(each)]
        work.sort(key=lambda each: said[each.id], reverse=True)
        shown.append(
            {
                "name": project_name(owner),
                "briefing": pages.get(owner),
                "episodes": [
                    {
                        "path": each.path,
                        "title": each.title.removeprefix(f"{project_name(owner)}: "),
                        "last": said[each.id],
                    }
                    for each in work[:_EPISODES]
                ],
                "records": with_sources(store, records_of(store, project)[:_RECORDS]),
            }
        )
    return shown
