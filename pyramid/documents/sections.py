"""The parts of a page, and the headings that name them."""

from __future__ import annotations

from pyramid.text.names import slug

PINNED = "pinned"
SUMMARY = "summary"
INDEX = "scenarios"
DONE, DROPPED = ENDED = ("done", "dropped")
STANDING, DECIDED, OPEN, ADVICE, STORY = ("standing", "decided", "open", "advice", "story")
BRIEFING = (*ENDED, STANDING, DECIDED, OPEN, ADVICE, STORY)
WORK, LESSONS, COMMANDS = "work", "lessons", "commands"
HISTORY = "history"
SOURCES = "sources"
# Whatever stands under no known heading, as a scenario's items do.
BODY = ""

# In page order. The first two titles are written, in English and in Chinese; the others are recognised too.
_TITLES = {
    PINNED: ("Pinned", "置顶", "Pins", "Pinned items"),
    "instructions": ("Instructions", "长期要求", "Standing instructions", "Rules"),
    WORK: ("Last work", "最近的工作"),
    "facts": ("Facts", "基本情况", "About", "Profile"),
    "people": ("People", "身边的人", "Relationships"),
    "preferences": ("Preferences", "喜好", "Likes"),
    "goals": ("Goals", "目标与计划", "Plans"),
    "now": ("Lately", "近况", "Now", "Current"),
    BODY: (),
    DONE: ("Done", "已完成", "Finished"),
    DROPPED: ("Dropped", "已放弃", "Cancelled", "Canceled"),
    STANDING: ("Where it stands", "现状"),
    DECIDED: ("Decided", "已决定"),
    OPEN: ("Still open", "待办"),
    LESSONS: ("What was learned", "经验教训"),
    COMMANDS: ("To build and test", "构建与测试"),
    ADVICE: ("The assistant recommended", "助手的建议"),
    STORY: ("So far", "经过"),
    SUMMARY: ("In short", "概要"),
    INDEX: ("Scenarios", "话题"),
    HISTORY: ("History", "历史"),
    SOURCES: ("Sources", "来源"),
}
ORDER = tuple(_TITLES)
_SLOTS = {slug(title): slot for slot, titles in _TITLES.items() for title in titles}


def slot_of(heading: str) -> str:
    return _SLOTS.get(slug(heading), BODY)


def under(heading: str) -> str:
    """The slot for a heading that only one kind of document has. New headings go at the end of the page."""
    return f"#{heading}"


def heading_of(slot: str, language: str) -> str:
    return _TITLES[slot][language == "zh"] if slot in _TITLES else slot.removeprefix("#")
