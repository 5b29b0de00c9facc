"""The modules below `Memory` that a cold `append` or `context` does without. Each is loaded on first use."""

from typing import TYPE_CHECKING

from pyramid.lazy import Lazy

if TYPE_CHECKING:
    from pyramid.atoms import acts
    from pyramid.audit import doctor, faults, report_formats, reports, traces
    from pyramid.audit import status as audit_status
    from pyramid.chats import message_lists, recollection
    from pyramid.coding import briefing as coding_briefing
    from pyramid.coding import hits as coding_hits
    from pyramid.coding import reminders, travel
    from pyramid.editing import reconcile, refresh
    from pyramid.erasure import plans, sweep
    from pyramid.erasure import spaces as space_removal
    from pyramid.home import projects as home_projects
    from pyramid.llm import answers, digests
    from pyramid.llm import history as llm_history
    from pyramid.llm import wiki as llm_wiki
    from pyramid.messages import capture, conversations, imports
    from pyramid.messages.importers import formats
    from pyramid.models import catalog, llm_choice, llm_presets
    from pyramid.personas import context as persona_context
    from pyramid.projects import filters, ingestion, terms, tree, wiki
    from pyramid.projects import records as project_records
    from pyramid.projects.code import answers as code_answers
    from pyramid.recall import across_spaces, entities, for_context, lists, search
    from pyramid.recall import query as queries
    from pyramid.store import llm_status
    from pyramid.tasks import canvas, compaction, drill, offloads
    from pyramid.tasks import steps as task_steps
    from pyramid.tasks.skills import documents as skill_documents
    from pyramid.tasks.skills import installs
    from pyramid.transfer import backups, exports, moves, shares
    from pyramid.worker import background as worker_background
    from pyramid.worker import fleet, loops, pipeline
else:
    acts = Lazy("pyramid.atoms.acts")
    doctor = Lazy("pyramid.audit.doctor")
    faults = Lazy("pyramid.audit.faults")
    report_formats = Lazy("pyramid.audit.report_formats")
    reports = Lazy("pyramid.audit.reports")
    audit_status = Lazy("pyramid.audit.status")
    traces = Lazy("pyramid.audit.traces")
    message_lists = Lazy("pyramid.chats.message_lists")
    recollection = Lazy("pyramid.chats.recollection")
    coding_briefing = Lazy("pyramid.coding.briefing")
    coding_hits = Lazy("pyramid.coding.hits")
    for_context = Lazy("pyramid.recall.for_context")
    reminders = Lazy("pyramid.coding.reminders")
    travel = Lazy("pyramid.coding.travel")
    reconcile = Lazy("pyramid.editing.reconcile")
    refresh = Lazy("pyramid.editing.refresh")
    plans = Lazy("pyramid.erasure.plans")
    space_removal = Lazy("pyramid.erasure.spaces")
    sweep = Lazy("pyramid.erasure.sweep")
    home_projects = Lazy("pyramid.home.projects")
    answers = Lazy("pyramid.llm.answers")
    digests = Lazy("pyramid.llm.digests")
    llm_history = Lazy("pyramid.llm.history")
    llm_wiki = Lazy("pyramid.llm.wiki")
    capture = Lazy("pyramid.messages.capture")
    conversations = Lazy("pyramid.messages.conversations")
    imports = Lazy("pyramid.messages.imports")
    formats = Lazy("pyramid.messages.importers.formats")
    llm_choice = Lazy("pyramid.models.llm_choice")
    llm_presets = Lazy("pyramid.models.llm_presets")
    llm_status = Lazy("pyramid.store.llm_status")
    catalog = Lazy("pyramid.models.catalog")
    persona_context = Lazy("pyramid.personas.context")
    filters = Lazy("pyramid.projects.filters")
    ingestion = Lazy("pyramid.projects.ingestion")
    project_records = Lazy("pyramid.projects.records")
    terms = Lazy("pyramid.projects.terms")
    tree = Lazy("pyramid.projects.tree")
    wiki = Lazy("pyramid.projects.wiki")
    code_answers = Lazy("pyramid.projects.code.answers")
    across_spaces = Lazy("pyramid.recall.across_spaces")
    entities = Lazy("pyramid.recall.entities")
    lists = Lazy("pyramid.recall.lists")
    queries = Lazy("pyramid.recall.query")
    search = Lazy("pyramid.recall.search")
    canvas = Lazy("pyramid.tasks.canvas")
    compaction = Lazy("pyramid.tasks.compaction")
    drill = Lazy("pyramid.tasks.drill")
    offloads = Lazy("pyramid.tasks.offloads")
    task_steps = Lazy("pyramid.tasks.steps")
    skill_documents = Lazy("pyramid.tasks.skills.documents")
    installs = Lazy("pyramid.tasks.skills.installs")
    backups = Lazy("pyramid.transfer.backups")
    exports = Lazy("pyramid.transfer.exports")
    moves = Lazy("pyramid.transfer.moves")
    shares = Lazy("pyramid.transfer.shares")
    worker_background = Lazy("pyramid.worker.background")
    fleet = Lazy("pyramid.worker.fleet")
    loops = Lazy("pyramid.worker.loops")
    pipeline = Lazy("pyramid.worker.pipeline")
