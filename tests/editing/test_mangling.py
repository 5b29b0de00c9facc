"""Whatever is done to a file, reading it raises nothing and regeneration settles."""

import random

import pytest

from pyramid import Memory

SCRAPS = [
    *(
        "\n",
        "\n\n",
        "\r\n",
        "- ",
        "\n- ",
        "\n  - ",
        "\n1. ",
        "\n> ",
        "\n## ",
        "\n## Pinned\n",
        "\n## History\n",
        "\n# ",
    ),
    *(
        "\n---\n",
        "\n===\n",
        "```",
        "\n```\nx\n```\n",
        "<!-- c -->",
        "<div>",
        "\n<div>\n",
        "~~",
        "**",
        "`",
        "[",
        "]",
        "(",
        "\\",
    ),
    *(
        "[^1]",
        "\n[^1]: note\n",
        "\n[x]: y\n",
        "| a |",
        "\t",
        "    ",
        "word",
        " Lives in Oslo. ",
        "猫",
        "&amp;",
        "\u2028",
    ),
]


def mangled(text, chance):
    for _ in range(chance.randint(1, 4)):
        at, lines = chance.randrange(len(text) + 1), text.splitlines(keepends=True) or [""]
        match chance.randrange(4):
            case 0:
                text = text[:at] + text[at + chance.randint(1, 40) :]
            case 1:
                lines.insert(chance.randrange(len(lines)), chance.choice(lines))
                text = "".join(lines)
            case _:
                text = text[:at] + chance.choice(SCRAPS) + text[at:]
    return text


@pytest.mark.parametrize("seed", range(20))
def test_mangled_files_are_read_once_and_then_stay_as_they_are(home, seed):
    def state():
        return {path: path.read_bytes() for path in home.rglob("*.md")}, memory.atoms(status=None)

    chance = random.Random(seed)
    with Memory(home, background=False, settings={"embedding_model": "none"}) as memory:
        for text in ("I live in Berlin.", "I love jazz.", "I play the oboe.", "I moved to Lisbon."):
            memory.append(text)
        memory.process()
        for round in range(5):
            path = chance.choice(sorted(home.rglob("*.md")))
            path.write_bytes(mangled(path.read_bytes().decode(), chance).encode())
            memory.append(f"I love the band Echo{round}.")
            memory.process()
            settled = state()
            memory.context()
            memory.process()
            assert state() == settled
            # Saving again with no change of words is no edit.
            for each in settled[0]:
                each.write_bytes(each.read_bytes() + b"\n")
            memory.sync()
            assert memory.atoms(status=None) == settled[1]
