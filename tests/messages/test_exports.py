import json
import zipfile
from datetime import UTC, datetime


def node(id, parent, role, text, at=1_700_000_000, **extra):
    content = {"content_type": "text", "parts": [text]}
    message = {"id": id, "author": {"role": role}, "create_time": at, "content": content, **extra}
    return {"id": id, "parent": parent, "message": message}


def chatgpt(id, *nodes, **extra):
    mapping = {"root": {"parent": None, "message": None}} | {each["id"]: each for each in nodes}
    return {"id": id, "title": "A chat", "mapping": mapping, "current_node": nodes[-1]["id"], **extra}


def turns(*texts):
    return [
        node(f"n{i}", f"n{i - 1}" if i else "root", ("user", "assistant")[i % 2], text)
        for i, text in enumerate(texts)
    ]


def claude(id, *texts):
    messages = [
        {"uuid": f"{id}-{i}", "sender": ("human", "assistant")[i % 2], "text": text}
        for i, text in enumerate(texts)
    ]
    return {"uuid": id, "created_at": "2025-05-01T09:00:00Z", "chat_messages": messages}


def test_renamed_later_export_adds_exactly_the_new_messages(files):
    other = chatgpt("b", *turns("Hi", "Hello"))
    before = files.read(json.dumps([chatgpt("a", *turns("Hi", "Hello")), other]), "may.json")
    after = files.read(json.dumps([other, chatgpt("a", *turns("Hi", "Hello", "Tea?", "Yes"))]), "june.json")
    assert len(before.keys) == 4
    assert before.keys < after.keys
    assert len(after.keys - before.keys) == 2


def test_only_the_live_chatgpt_branch_is_read(files):
    chat = chatgpt(
        "a",
        node("old", "root", "user", "I live in Graz", at=1_700_000_900),
        node("new", "root", "user", "I live in Linz"),
        node("reply", "new", "assistant", "Noted"),
    )
    assert files.read(json.dumps([chat])).said == [("user", "I live in Linz"), ("assistant", "Noted")]


def test_newest_branch_is_read_when_none_is_marked_current(files):
    new = node("new", "root", "user", "Linz", at=1_700_000_900)
    chat = chatgpt("a", new, node("old", "root", "user", "Graz"), current_node=None)
    assert files.read(json.dumps(chat)).texts == ["Linz"]


def test_loop_of_parents_ends(files):
    chat = chatgpt("a", node("x", "y", "user", "One"), node("y", "x", "assistant", "Two"))
    assert files.read(json.dumps(chat)).texts == ["One", "Two"]


def test_chats_without_a_creation_time_are_not_dated_1970(files):
    chats = [
        chatgpt("a", node("n", "root", "user", "One", at=None), create_time=1_600_000_000),
        chatgpt("b", node("n", "root", "user", "Two"), create_time=None),
        chatgpt("c", node("n", "root", "user", "Three", at=0)),
    ]
    assert [message.at for message in files.read(json.dumps(chats)).messages] == [
        datetime.fromtimestamp(1_600_000_000, UTC),
        datetime.fromtimestamp(1_700_000_000, UTC),
        None,
    ]


def test_hidden_context_is_dropped_and_calls_to_tools_are_not_speech(files):
    chat = chatgpt(
        "a",
        node("h", "root", "user", "I am vegan", metadata={"is_visually_hidden_from_conversation": True}),
        node("q", "h", "user", "Add these"),
        node("c", "q", "assistant", "1 + 1", recipient="python"),
        node("r", "c", "assistant", "Two.\ue200cite\ue202turn0\ue201"),
    )
    assert files.read(json.dumps(chat)).said == [
        ("user", "Add these"),
        ("tool", "1 + 1"),
        ("assistant", "Two."),
    ]


def test_claude_export_with_an_empty_chat_gives_two_conversations(files):
    result = files.read(json.dumps([claude("a", "Hi", "Hello"), claude("b"), claude("c", "Tea?")]))
    assert result.said == [("user", "Hi"), ("assistant", "Hello"), ("user", "Tea?")]
    assert [message.conversation for message in result.messages] == ["a", "a", "c"]


def test_only_the_latest_claude_branch_is_read(files):
    chat = claude("a", "I live in Graz", "Graz, then", "I live in Linz", "Linz, then")
    for message, parent in zip(chat["chat_messages"], ["root", "a-0", "root", "a-2"], strict=True):
        message["parent_message_uuid"] = parent
    assert files.read(json.dumps([chat])).texts == ["I live in Linz", "Linz, then"]


def test_claude_chat_that_is_only_partly_linked_is_read_whole(files):
    chat = claude("a", "One", "Two", "Three")
    for message, parent in zip(chat["chat_messages"], [None, None, "a-1"], strict=True):
        message["parent_message_uuid"] = parent
    assert files.read(json.dumps([chat])).texts == ["One", "Two", "Three"]


def test_claude_attachment_is_not_the_users_words(files):
    chat = claude("a", "Read this")
    chat["chat_messages"][0]["attachments"] = [{"extracted_content": "I am vegan"}]
    assert files.read(json.dumps([chat])).said == [("user", "Read this"), ("tool", "I am vegan")]


def test_zip_gives_the_same_messages_as_its_conversations_file(files):
    export = json.dumps([chatgpt("a", *turns("Hi", "Hello"))])
    with zipfile.ZipFile(files.folder / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/conversations.json", export)
        archive.writestr("data/message_feedback.json", '[{"content": "thumbs up"}]')
    assert files.read_paths(files.folder / "export.zip") == files.read(export)


def test_export_that_was_cut_short_keeps_its_whole_chats(files):
    result = files.read(json.dumps([claude("a", "Hi"), claude("b", "Tea?")])[:-20])
    assert result.texts == ["Hi"]
    assert ["ends in the middle" in problem.reason for problem in result.problems] == [True]
