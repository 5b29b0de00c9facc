"""Erasure takes what it showed, no more, and names what it leaves."""

import pytest

from pyramid import PyramidError
from pyramid.store.messages import Messages

pytestmark = pytest.mark.both_stores


@pytest.mark.parametrize(
    ("name", "theirs", "others"),
    [
        (
            "Will",
            ["Will is my brother.", "I met Will's wife.", "Will plays the tuba."],
            ["I will never eat them.", "Will you come?"],
        ),
        ("Mark", ["Mark moved to Oslo.", "Ask Mark about it."], ["Mark the date.", "It left a mark."]),
        ("June", ["June called me today."], ["I move to Lisbon in June.", "It is due on 3 June 2026."]),
        ("Zorblat", ["i think zorblat is in town"], ["Zorblatt is a band."]),
    ],
)
def test_person_named_like_a_word_takes_only_their_own(memory, tell, persona, name, theirs, others):
    tell(*theirs, *others, "I love jazz.")
    persona.add("Pinned", f"<!-- {others[0]} -->")
    memory.forget(subject=name)
    assert [each.text for each in memory.log()] == [*others, "I love jazz."] and others[0] in persona.text


def test_words_that_arrive_after_the_preview_are_not_erased_unseen(memory, pyramid):
    memory.append("Mira is a doctor.")
    plan = memory.forget(subject="Mira", dry_run=True)
    memory.append("Mira owes me ten euros.")
    with pytest.raises(PyramidError, match="changed since it was shown"):
        memory.forget(subject="Mira", shown=plan.fingerprint)
    assert (
        "ten euros"
        in pyramid("forget", "--subject", "Mira", "--yes", "--shown", plan.fingerprint, status=1).stdout
    )
    assert len(memory.log()) == 2
    memory.append("I like tea.")
    plan = memory.forget(subject="Mira", dry_run=True)
    memory.process()
    assert len(memory.forget(subject="Mira", shown=plan.fingerprint).messages) == 2


def test_first_name_and_pronouns_are_listed_and_can_be_taken(memory, tell, files_holding):
    tell("I love jazz. My colleague Mira Novak is a doctor. She has lupus. I like tea. He is tall.")
    tell("Mira has an axolotl.", "Her flat is in Graz.", "Mira Patel plays chess.")
    related = {each.quote for each in memory.forget(subject="Mira Novak", dry_run=True).related}
    assert related == {"She has lupus.", "Mira has an axolotl.", "Her flat is in Graz."}
    assert memory.forget(subject="Mira Novak", related=True).related == ()
    assert files_holding("lupus") == files_holding("axolotl") == files_holding("Graz") == []
    assert files_holding("Patel") and files_holding("like tea") and memory.check() == []


def test_another_form_of_an_erased_word_is_named(memory, tell, atom_with, pyramid):
    tell("I have diabetes.", "Nice weather. Do you know a diabetic recipe?")
    done = pyramid("forget", atom_with("have diabetes").id, "--yes")
    assert "probably belongs too" in done.stderr and "Do you know a diabetic recipe?" in done.stderr


@pytest.mark.parametrize("id", ["reply-to-Zorblat-1", "replyToZorblat", "dm_zorblat_7"])
def test_name_in_an_external_id_goes_and_the_message_is_still_known(memory, files_holding, tmp_path, id):
    tea = memory.append("I like tea.", external_id=id)
    memory.append("I live in Oslo.", speaker="Zorblat")
    memory.process()
    memory.forget(subject="Zorblat")
    assert files_holding("Zorblat") == [] and "tea" in memory.context()
    assert memory.append("I like tea.", external_id=id).id == tea.id and len(memory.log()) == 1
    assert memory.check() == [] and files_holding("Zorblat") == []
    memory.forget(tea.id)
    assert memory.append("I like tea.", external_id=id).kind == "erased"


def test_conversation_that_is_named_after_them_is_reported(memory):
    memory.append("Zorblat is here. I like tea.", conversation="chat-with-zorblat")
    assert 'the name of the conversation "chat-with-zorblat"' in memory.forget(subject="Zorblat").not_cleaned


@pytest.mark.parametrize("reverts", [False, True])
def test_every_wording_is_listed_and_can_go_with_the_conversation(known, persona, files_holding, reverts):
    for old, new in (("Berlin", "Potsdam"), ("Potsdam", "Cottbus")):
        persona.replace(old, new)
        known.process()
    if reverts:
        known.revert("personas/user.md", version=1)
    plan = known.forget(conversation="default", dry_run=True)
    assert {each.quote for each in plan.related} == {"I live in Potsdam.", "I live in Cottbus."}
    known.forget(conversation="default", related=True)
    assert files_holding("Potsdam") == files_holding("Cottbus") == [] and known.check() == []


def test_message_is_rewritten_once_however_often_it_names_them(memory, monkeypatch):
    memory.append("".join(f"login user=Mira id={n}\nidle {n}\n" for n in range(500)), role="tool")
    seals, seal = [], Messages._message_seal
    monkeypatch.setattr(Messages, "_message_seal", lambda *given: seals.append(1) or seal(*given))
    memory.forget(subject="Mira")
    assert len(seals) == 2 and "Mira" not in memory.log()[0].text and "idle 499" in memory.log()[0].text


def test_what_was_listed_as_related_can_be_taken_afterwards(memory, tell, files_holding):
    tell("Will is my brother.", "Will quit smoking.", "I will stay.")
    assert [each.quote for each in memory.forget(subject="Will").related] == ["Will quit smoking."]
    memory.forget(subject="Will", related=True)
    assert files_holding("smoking") == [] and "I will stay." in [each.text for each in memory.log()]


def test_everyday_verb_makes_nothing_related(memory, tell, atom_with):
    tell("I have a cat called Miso.")
    tell("My manager called me about the promotion.")
    assert memory.forget(atom_with("Miso").id, dry_run=True).related == ()


def test_note_on_a_conflict_goes_from_the_other_sides_line_and_its_versions(memory, tell, atom_with, persona):
    tell("I live in Berlin.", at="2026-01-04T10:00Z")
    memory.pin(atom_with("Berlin").id)
    tell("I moved to Lisbon.", at="2026-03-04T10:00Z")
    memory.resolve(memory.conflicts()[0].id, how="annotate", note="Quuxville is only for summers")
    assert "Quuxville" in persona.line("Berlin")
    memory.forget(atom_with("Lisbon").id)
    assert "Berlin" in persona.text
    assert "Quuxville" not in persona.text + "".join(
        each.text for each in memory.versions("personas/user.md")
    )
