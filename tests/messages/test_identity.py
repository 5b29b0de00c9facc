import pytest


def plain(*texts):
    return [{"content": text} for text in texts]


@pytest.mark.parametrize("options", [{}, {"conversation": "mine"}])
def test_native_id_is_kept_exactly_without_a_conversation(files, options):
    result = files.read([{"id": "17", "content": "Hi"}, {"id": 18, "content": "Bye"}], **options)
    assert [message.external_id for message in result.messages] == ["17", "18"]


def test_files_that_number_their_rows_alike_do_not_collide(files):
    one, other = (files.read([{"id": 1, "content": text}]) for text in ("Tea", "Coffee"))
    assert not one.keys & other.keys


def test_id_used_for_two_messages_is_reported_across_files(files):
    paths = [files.save([{"id": 1, "content": text}], text) for text in ("Tea", "Coffee")]
    result = files.read_paths(*paths, conversation="mine")
    assert result.texts == ["Tea"]
    assert '"1" already belongs' in result.problems[0].reason


def test_same_words_said_twice_are_two_messages(files):
    assert len(files.read(plain("Yes", "Yes", "Yes")).keys) == 3


@pytest.mark.parametrize("options", [{}, {"conversation": "mine"}])
def test_files_that_open_alike_share_only_their_opening(files, options):
    one, other = (files.read(plain("Hi", text, "Bye"), **options) for text in ("Tea", "Coffee"))
    assert len(one.keys & other.keys) == 1


def test_identity_holds_no_message_text(files):
    assert "quokka" not in repr(files.read(plain("quokka")).keys)


def test_conversation_option_names_only_the_unnamed(files):
    result = files.read([{"content": "A"}, {"content": "B", "conversation": "c"}], conversation="mine")
    assert [message.conversation for message in result.messages] == ["mine", "c"]


def test_settling_an_ambiguous_date_does_not_double_the_other_messages(files):
    records = [{"content": "A", "at": "03/04/2026 10:00"}, {"content": "B", "at": "2026-05-01"}, *plain("C")]
    before, after = files.read(records), files.read(records, day_first=True)
    assert len(before.keys) == 2
    assert before.keys < after.keys


def test_trimming_spaces_in_an_editor_adds_nothing(files):
    assert files.read("Ana: One  \ntwo\nBen: Hi\n").keys == files.read("Ana: One\ntwo\nBen: Hi\n").keys


def test_id_that_a_data_frame_turned_into_a_decimal_is_the_same_id(files):
    assert files.read("id,text\n17.0,Hi\n").keys == files.read("id,text\n17,Hi\n").keys


def test_log_trimmed_at_the_start_adds_nothing(files):
    records = [{"conversation": "c", "content": "Hi", "at": f"2026-03-{day}T10:00Z"} for day in (10, 11, 12)]
    assert files.read(records[1:]).keys < files.read(records).keys


def test_same_words_on_mirrored_dates_are_two_messages(files):
    records = [{"content": "Hi", "at": f"2026-{date}T10:00Z"} for date in ("03-04", "04-03", "04-03")]
    assert len(files.read(records).keys) == 3
