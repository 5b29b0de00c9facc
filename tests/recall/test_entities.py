import pytest

from pyramid import PyramidError

pytestmark = pytest.mark.both_stores

QUESTION = "where does my sister's employer have its office?"


@pytest.fixture
def chain(known, tell):
    for number in range(30):
        known.append(
            f"Does an employer have to offer an office, option {number}?", conversation=f"noise{number}"
        )
    tell("My sister is called Mira.", conversation="one")
    tell("Mira works at Helix Labs.", conversation="two")
    tell("Helix Labs is based in Porto.", conversation="three")
    return known


def named(memory, name=None):
    return [(entity.name, *entity.aliases) for entity in memory.entities(name=name)]


@pytest.mark.parametrize("layer", [None, "atom", "message"])
def test_question_of_several_hops_gets_every_hop(chain, layer):
    found = " ".join(hit.text for hit in chain.recall(QUESTION, layer=layer))
    assert all(words in found for words in ("sister", "works at Helix", "Porto"))


def test_reached_hit_carries_the_path_that_leads_to_it(chain, atom_with):
    (porto,) = [hit for hit in chain.recall(QUESTION) if "Porto" in hit.text]
    assert porto.path == tuple(atom_with(words).id for words in ("sister", "works at Helix", "Porto"))


def test_only_current_edges_are_followed(chain, tell):
    tell("Nordlicht is based in Bergen.", conversation="four")
    tell("Mira now works at Nordlicht.", conversation="five")
    reached = " ".join(hit.text for hit in chain.recall(QUESTION) if hit.path)
    assert "Bergen" in reached and "Porto" not in reached


def test_chinese_question_of_two_hops(memory, tell):
    tell("我在青禾书店工作。", conversation="one")
    memory.remember("青禾书店位于苏州。")
    assert [(entity.type, len(entity.atoms)) for entity in memory.entities(name="青禾书店")] == [
        ("organisation", 2)
    ]
    assert any("苏州" in hit.text for hit in memory.recall("我工作的地方在哪个城市？"))


def test_relations_link_to_their_evidence(chain, atom_with):
    (helix,) = chain.entities(name="helix labs")
    assert helix.type == "organisation"
    assert {(each.entity, each.atom) for each in helix.relations} == {
        ("Mira", atom_with("works at Helix").id),
        ("Porto", atom_with("Porto").id),
    }


@pytest.mark.parametrize(
    ("statements", "name", "expected"),
    [
        (["My friend Mira sings", "Met Mira Novak"], "Mira", [("Mira Novak", "Mira")]),
        (["My friend Mira sings", "Met Mira Novak", "Met Mira Lund"], "Mira", [("Mira",)]),
        (
            ["Works at Maré Analytics", "Invoiced Mare Analytics Ltd"],
            "Maré Analytics",
            [("Mare Analytics Ltd", "Maré Analytics")],
        ),
        (["Met Ana", "Met Anna"], "Ana", [("Ana",)]),
        (["Read about Richard II", "Read about Richard III"], "Richard II", [("Richard II",)]),
        (["My friend Jordan sings", "Was born in Jordan"], "Jordan", [("Jordan",), ("Jordan",)]),
    ],
)
def test_names_join_only_on_a_clear_match(memory, statements, name, expected):
    for statement in statements:
        memory.remember(statement)
    assert named(memory, name) == expected


def test_people_can_merge_and_split_and_it_survives_reindexing(memory):
    first, _, _ = (
        memory.remember(text) for text in ("Owes Bob a book", "Met Robert in May", "Has a cat called Bob")
    )
    memory.merge_entity("Bob", into="Robert")
    memory.reindex()
    assert named(memory) == [("Robert", "Bob")] and len(memory.atoms(entity="Robert")) == 3
    memory.split_entity("Bob")
    assert named(memory) == [("Bob",), ("Robert",)]
    memory.split_entity("Bob", atoms=[first.id])
    assert named(memory, "Bob") == [("Bob",), ("Bob",)]
    with pytest.raises(PyramidError, match="No atom names"):
        memory.merge_entity("Nobody", into="Bob")


def test_merged_name_is_erased_with_its_last_atom(memory, files_holding):
    atom = memory.remember("Owes Zyxwort a book")
    memory.remember("Met Robert in May")
    memory.merge_entity("Robert", into="Zyxwort")
    memory.forget(atom.id)
    assert files_holding("Zyxwort") == [] and named(memory) == [("Robert",)]


def test_entities_and_explanations_on_the_command_line(chain, pyramid):
    assert "→ Porto" in pyramid("entities", "Helix Labs").stdout
    assert "diffusion" in pyramid("recall", QUESTION, "--explain").stdout
