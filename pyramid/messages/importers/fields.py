"""The names that files give to a message's fields and roles."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pyramid.messages.importers.drafts import BadInput, shown

# In each list an earlier name wins. Names are compared without case, spaces or punctuation.
_NAMES = {
    "content": "content text message body messagetext messagecontent messagebody msg utterance parts value "
    "内容 消息 消息内容",
    "role": "role authorrole senderrole messagerole 角色",
    "speaker": "speaker speakername author authorname sender sendername from name username user who person "
    "participant 说话人 发送者 发言人 姓名",
    "conversation": "conversation conversationid conversationname convid session sessionid thread threadid "
    "chat chatid dialogueid dialogid channel 会话 对话",
    "id": "id externalid messageid msgid uuid",
    "at": "at timestamp datetime createdat createtime created sentat sent date ts when time 日期 时间",
}
_FIELDS = {name: (field, rank) for field, names in _NAMES.items() for rank, name in enumerate(names.split())}
_ROLES = {
    label: role
    for role, labels in {
        "user": "user human me you 用户 我",
        "assistant": "assistant ai bot chatbot model gpt chatgpt claude gemini copilot aiassistant "
        "助手 ai助手",
        "tool": "tool function toolresult tooloutput toolcall ipython 工具",
        "system": "system developer 系统",
    }.items()
    for label in labels.split()
}
# Roles in a "role" field, but too likely to be a person or a heading anywhere else.
_ONLY_AS_ROLES = {"agent": "assistant", "customer": "user", "prompter": "user", "observation": "tool"}
_NOTHING = frozenset({"", "null", "none", "nan", "nat", "n/a", "#n/a", "-", "\\n"})
_NOT_A_LETTER = re.compile(r"\(.*\)|[\W_]+")


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", name)).casefold()


def plain(name: str) -> str:
    """A name as it is compared: "Created At (UTC)" and "created_at" are the same."""
    return _plain(name[:100])


def field_of(name: str) -> str | None:
    return _FIELDS.get(plain(name), (None, 0))[0]


def find_fields(record: Mapping[str, Any]) -> dict[str, str]:
    """For each field that the record has, its key there."""
    ranked = sorted((_FIELDS[plain(key)], key) for key in record if plain(key) in _FIELDS)
    return {field: key for (field, _), key in reversed(ranked)}


def is_missing(value: object) -> bool:
    """Whether a value is one of the ways in which programs write "nothing"."""
    if isinstance(value, str):
        return value.strip().casefold() in _NOTHING
    return value is None or (isinstance(value, float) and math.isnan(value))


def name_in(value: object, field: str) -> str | None:
    """An id or a name, exactly as given."""
    if isinstance(value, str):
        return value if value.strip() else None
    if is_missing(value):
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BadInput(f"{shown(field)} must be text or a number.")
    # Data frames write 17 as 17.0 in a column that has gaps.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def role_of_label(label: str) -> str | None:
    """The role that a speaker's label stands for; None if it is somebody's name."""
    # "Ai" is a given name.
    return None if label == "Ai" else _ROLES.get(plain(label))


def voice(role: object, speaker: str | None) -> tuple[str, str | None]:
    """The role and the speaker of a record that gives either, both or neither."""
    speaker = speaker.strip() if speaker else None
    labelled = role_of_label(speaker) if speaker else None
    if is_missing(role):
        return (labelled, None) if labelled else ("user", speaker)
    known = (_ROLES.get(plain(role)) or _ONLY_AS_ROLES.get(plain(role))) if isinstance(role, str) else None
    if known is None:
        raise BadInput(
            f'"role" is {shown(role)}. Use user, assistant, tool or system, and put a name in "speaker".'
        )
    return known, None if known == labelled == "user" else speaker
