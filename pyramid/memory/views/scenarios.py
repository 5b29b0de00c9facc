"""The scenarios by state and recency, each with the period that it spans."""

from __future__ import annotations

from pyramid.documents import sections
from pyramid.documents.line_text import statement_in
from pyramid.documents.regeneration import lines_of
from pyramid.memory.views.markdown import Json
from pyramid.memory.views.visit import PAGE, Visit
from pyramid.scenarios.general_pages import general_page
from pyramid.scenarios.states import ACTIVE, QUIET, state_of


def scenarios(visit: Visit) -> Json:
    store, offset = visit.store, visit.number("offset")
    periods = store.atoms.periods_by_scenario()
    found = [each for each in store.documents.get(periods).values() if not general_page(each)]
    found.sort(key=lambda each: periods[each.id][1], reverse=True)
    shown = []
    for scenario in found[offset : offset + PAGE]:
        lines, (first, last, items) = lines_of(store, scenario), periods[scenario.id]
        state = state_of(lines)
        latest = [line.text for line in lines if line.slot in (sections.STANDING, *sections.ENDED)][-1:]
        is_quiet = state == ACTIVE and periods[found[0].id][1] - last >= QUIET
        shown.append(
            {
                "path": scenario.path,
                "title": scenario.title,
                "state": "quiet" if is_quiet else state,
                "first": first,
                "last": last,
                "items": items,
                "latest": "".join(statement_in(text)[0] for text in latest),
            }
        )
    return {"scenarios": shown, "has_more": len(found) > offset + PAGE}
