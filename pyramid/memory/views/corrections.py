"""Saving a document from the page, and showing what an erasure would take."""

from __future__ import annotations

from pyramid.documents import markup
from pyramid.documents.blocks import parse
from pyramid.documents.folder import folder_of
from pyramid.documents.rebase import rebase
from pyramid.editing import reconcile
from pyramid.errors import ChangedError, PyramidError
from pyramid.home import files
from pyramid.memory.views.markdown import Json
from pyramid.memory.views.visit import Visit
from pyramid.text import arguments
from pyramid.text.encodings import UTF_8
from pyramid.text.limits import DOCUMENT_BYTES

# Enough of a preview to recognise what was chosen. The counts are always whole.
_PREVIEWED = 12
_PREVIEW_CHARACTERS = 240


def save(visit: Visit) -> Json:
    """`base` is the text that the page showed. Only what was changed in it is carried to the file as it is now."""
    store = visit.store
    base = arguments.text(visit.given.get("base"), "base", DOCUMENT_BYTES, may_be_blank=True)
    text = arguments.text(visit.given.get("text"), "text", DOCUMENT_BYTES)
    keep = arguments.optional_choice(visit.optional("keep"), "keep", ("mine", "theirs"))
    with store.write_lock.held():
        reconcile.read_edits(store)
        document = visit.document()
        if document.kind == "skill":
            # Its text says whether it is approved.
            visit.require("admin")
        try:
            data = folder_of(store).data(document.path)
            file = None if data is None else files.file_of(data)
            current = store.documents.current(document)
            # The file may be an old copy that memory does not follow.
            theirs = current.text if current and not document.unreadable else file.text if file else ""
            if theirs.strip() and theirs != base:
                text = _carried_over(base, text, theirs, document.path, keep)
            encoding = file.encoding if file else UTF_8
            parse(files.file_of(files.encoded(text, encoding)).text)
            is_written = reconcile.save(store, document, text, encoding)
        except files.UnreadableError as error:
            line = f", line {error.line}" if error.line else ""
            raise PyramidError(f"{document.path}{line}: not saved, because {error.reason}.") from None
        except OSError as error:
            raise PyramidError(f"{document.path} can't be written: {error.strerror}.") from error
        if not is_written:
            raise PyramidError(f"{document.path} was saved elsewhere just now. Save again.")
    problems = visit.memory.sync().problems
    saved = store.documents.current(visit.document())
    return {
        "problems": [str(each) for each in problems if each.file == document.path],
        "source": saved.text if saved else "",
    }


def _carried_over(base: str, mine: str, theirs: str, path: str, keep: str | None) -> str:
    merged, is_whole = rebase(base, mine, theirs, keep)
    if is_whole or keep:
        return merged
    before = set(base.splitlines())
    newer = (markup.COMMENT.sub("", line) for line in theirs.splitlines() if line not in before)
    shown = [words for line in newer if (words := markup.without_source_links(line).strip())][:_PREVIEWED]
    raise ChangedError(
        f"Not saved yet: a line that you changed was changed or removed in {path} since you opened it."
        + "".join(f"\n{line}" for line in ["It now has:"] * bool(shown) + shown),
    )


def erasure_preview(visit: Visit) -> Json:
    plan = visit.memory.forget(
        visit.optional("id"),
        conversation=visit.optional("conversation"),
        subject=visit.optional("subject"),
        related=visit.given.get("related") is True,
        dry_run=True,
    )
    store, preview = visit.store, Json()
    for name in ("messages", "redacted", "atoms", "kept"):
        ids = getattr(plan, name)
        found = (store.atoms if name in ("atoms", "kept") else store.messages).get(ids[:_PREVIEWED])
        texts = [each.text[:_PREVIEW_CHARACTERS] for each in found.values()]
        preview[name] = {"count": len(ids), "texts": texts}
    preview["fingerprint"] = plan.fingerprint
    related = [each.quote[:_PREVIEW_CHARACTERS] for each in plan.related]
    named = {"files": plan.files, "spaces": plan.spaces, "related": related}
    return preview | {name: {"count": len(each), "texts": each[:_PREVIEWED]} for name, each in named.items()}
