"""Appends, edits, regeneration, forgetting and restarts, in any order."""

import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from pyramid import Memory

SENTENCES = ["I have a dog called {}.", "I love {} cheese.", "I moved to {}.", "My sister {} is a nurse."]
TOKEN = re.compile(r"Zq\d+x")
picks = st.integers(0, 999)


class Pyramid(RuleBasedStateMachine):
    """Each statement carries a token of its own, so that it can be followed through every file."""

    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.memory = self._open()
        self.count = 0
        self.said, self.typed, self.deleted, self.erased = {}, set(), set(), set()

    def _open(self):
        return Memory(self.home, background=False, settings={"embedding_model": "none"})

    def _token(self):
        self.count += 1
        return f"Zq{self.count}x"

    def _items(self):
        """The lines that state a current fact: each one's file, lines and index."""
        found = []
        for path in sorted(self.home.rglob("*.md")):
            lines = path.read_text().splitlines(keepends=True)
            for index, line in enumerate(lines):
                if line.startswith("- ") and TOKEN.search(line) and "[replaced" not in line:
                    found.append((path, lines, index))
        return found

    def _pick(self, pick, settled=True):
        if settled:
            # Two unread edits of one fact in two files have no single right outcome.
            self.memory.sync()
        current = {token for atom in self.memory.atoms() for token in TOKEN.findall(atom.text)}
        items = [item for item in self._items() if TOKEN.search(item[1][item[2]])[0] in current]
        return items[pick % len(items)] if items else (None, None, None)

    @rule(sentence=st.sampled_from(SENTENCES), process=st.booleans())
    def append(self, sentence, process):
        token = self._token()
        self.said[token] = sentence.format(token)
        self.memory.append(self.said[token], external_id=token)
        if process:
            self.process()

    @precondition(lambda self: self.said)
    @rule()
    def import_again(self):
        for token, text in self.said.items():
            self.memory.append(text, external_id=token)

    @rule(
        pick=picks,
        place=picks,
        form=st.sampled_from(["- Collects {}\n", "* Collects {}\n", "\nA note on {}.\n\n"]),
    )
    def type_line(self, pick, place, form):
        if paths := sorted(self.home.rglob("*.md")):
            path = paths[pick % len(paths)]
            lines = path.read_text().splitlines(keepends=True)
            first = next(index for index, line in enumerate(lines) if "<!-- pyramid" in line) + 1
            token = self._token()
            lines.insert(first + place % (len(lines) - first + 1), form.format(token))
            path.write_text("".join(lines))
            self.typed.add(token)

    @rule(pick=picks, delete=st.booleans())
    def delete_or_reword_line(self, pick, delete):
        path, lines, index = self._pick(pick)
        if path:
            old, new = TOKEN.search(lines[index])[0], self._token()
            lines[index] = "" if delete else lines[index].replace(old, new)
            path.write_text("".join(lines))
            self.deleted.add(old)
            self.typed = self.typed - {old} | (set() if delete else {new})

    @rule(pick=picks, place=picks)
    def move_line(self, pick, place):
        path, lines, index = self._pick(pick)
        if path:
            line = lines.pop(index)
            first = next(index for index, line in enumerate(lines) if "<!-- pyramid" in line) + 1
            lines.insert(first + place % (len(lines) - first + 1), line)
            path.write_text("".join(lines))

    @rule(pick=picks)
    def save_from_an_editor_that_missed_a_regeneration(self, pick):
        self.memory.sync()
        if paths := sorted(self.home.rglob("*.md")):
            path = paths[pick % len(paths)]
            opened = path.read_text()
            self.append(SENTENCES[pick % len(SENTENCES)], process=True)
            token = self._token()
            path.write_text(f"{opened}\n- Collects {token}\n")
            self.typed.add(token)

    @rule(pick=picks, undo=st.booleans())
    def pin(self, pick, undo):
        self.memory.sync()
        if atoms := self.memory.atoms():
            self.memory.pin(atoms[pick % len(atoms)].id, undo=undo)

    @rule(pick=picks, whole=st.booleans())
    def forget(self, pick, whole):
        self.memory.sync()
        if atoms := self.memory.atoms(status=None):
            atom = atoms[pick % len(atoms)]
            self.memory.forget(atom.sources[0].message if whole else atom.id)
            self.erased.update(TOKEN.findall(atom.text))
            self.typed -= self.erased

    @rule(pick=picks, folder=st.sampled_from(["", "moved/"]))
    def rename_scenario(self, pick, folder):
        if paths := sorted(self.home.glob("scenarios/**/*.md")):
            self.count += 1
            (self.home / "scenarios" / folder).mkdir(exist_ok=True)
            paths[pick % len(paths)].rename(self.home / "scenarios" / f"{folder}my notes ({self.count}).md")

    @rule(pick=picks)
    def lose_file(self, pick):
        self.memory.sync()
        if paths := sorted(self.home.rglob("*.md")):
            paths[pick % len(paths)].unlink()
            self.process()

    @rule(pick=picks, pick_target=picks)
    def copy_line_to_another_file(self, pick, pick_target):
        path, lines, index = self._pick(pick)
        if path and "a-" in lines[index]:
            paths = sorted(self.home.rglob("*.md"))
            target = paths[pick_target % len(paths)]
            if TOKEN.search(lines[index])[0] not in target.read_text():
                target.write_text(f"{target.read_text()}\n{lines[index]}")
                # Until then, deleting the original would complete a move.
                self.process()

    @rule(pick=picks, how=st.sampled_from(["supersede", "retain"]))
    def resolve_and_undo(self, pick, how):
        self.memory.sync()
        if conflicts := self.memory.conflicts():
            id = conflicts[pick % len(conflicts)].id
            self.memory.resolve(id, how=how)
            self.memory.resolve(id, undo=True)

    @rule()
    def restart(self):
        self.memory.close()
        self.memory = self._open()

    @rule()
    def process(self):
        self.memory.process()
        current = set(
            TOKEN.findall(" ".join(atom.text for atom in self.memory.atoms()) + self.memory.context())
        )
        shown = {TOKEN.search(lines[index])[0] for _, lines, index in self._items()}
        assert self.typed <= current
        assert not (self.deleted | self.erased) & (current | shown)
        for path in self.home.rglob("*.md"):
            text = path.read_text()
            for target, id in re.findall(r"\]\(([^)#]+)#(a-\w+)\)", text):
                assert f'<a id="{id}">' in (path.parent / unquote(target)).read_text()
            assert set(re.findall(r"\[\^(a-\w+)\](?!:)", text)) == set(re.findall(r"\[\^(a-\w+)\]:", text))
        assert self.memory.check() == []

    @invariant()
    def typed_text_is_in_the_files_and_erased_text_is_not(self):
        in_files = set(TOKEN.findall("".join(path.read_text() for path in self.home.rglob("*.md"))))
        assert self.typed <= in_files and not self.erased & in_files

    def teardown(self):
        try:
            self.process()
            self.memory.close()
            stored = b"".join(path.read_bytes() for path in self.home.glob("db/*")).lower()
            assert not [token for token in self.erased if token.lower().encode() in stored]
        finally:
            self.memory.close()
            shutil.rmtree(self.home)


TestPyramid = Pyramid.TestCase
# Shrinking a failure of this size takes longer than reading it.
TestPyramid.settings = settings(max_examples=25, stateful_step_count=40, phases=[Phase.generate])
