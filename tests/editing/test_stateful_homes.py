"""Two homes that share their Markdown through git, with stale editors, the page, branches and stashes.

For a long run, set STATEFUL_EXAMPLES. Each example has up to 40 steps, and they differ from run to run.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from pyramid import Memory
from pyramid.memory.views.corrections import save
from pyramid.memory.views.visit import Visit

SENTENCES = ["I have a dog called {}.", "I love {} cheese.", "I moved to {}.", "My sister {} is a nurse."]
TOKEN = re.compile(r"Zq\d+x")
picks, sides = st.integers(0, 999), st.integers(0, 1)
changes = st.sampled_from(["add", "delete", "reword"])


def git(folder, *words, check=True):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", folder, *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "Save")


def current(memory):
    return {token for atom in memory.atoms() for token in TOKEN.findall(atom.text)}


class Homes(RuleBasedStateMachine):
    """Each statement carries a token of its own, so that it can be followed through both homes."""

    def __init__(self):
        super().__init__()
        self.folder, self.count = Path(tempfile.mkdtemp()), 0
        first = Memory(self.folder / "first", background=False)
        first.append("I play the oboe.")
        first.process()
        git(first.path, "init", "-b", "main")
        commit(first.path)
        git(self.folder, "clone", "first", "second")
        self.homes = [first, Memory(self.folder / "second", background=False)]
        self.typed, self.deleted, self.editors = set(), set(), []

    def _token(self):
        self.count += 1
        return f"Zq{self.count}x"

    def _file(self, side, pick):
        self.homes[side].sync()
        paths = sorted(self.homes[side].path.glob("*/*.md"))
        return paths[pick % len(paths)]

    def _changed(self, side, text, change, pick):
        """The text with one change, and the tokens that come and go by it."""
        lines, holding = text.splitlines(keepends=True), current(self.homes[side])
        items = [
            n for n, line in enumerate(lines) if line.startswith("- ") and {*TOKEN.findall(line)} & holding
        ]
        new = self._token()
        if change == "add" or not items:
            first = max(n for n, line in enumerate(lines) if "<!-- pyramid" in line) + 1
            lines.insert(first + pick % (len(lines) - first + 1), f"- {new} number{self.count}\n")
            return "".join(lines), {new}, set()
        old = TOKEN.search(lines[place := items[pick % len(items)]])[0]
        lines[place] = "" if change == "delete" else lines[place].replace(old, new)
        return "".join(lines), set() if change == "delete" else {new}, {old}

    def _expect(self, come, gone):
        self.typed, self.deleted = (self.typed | come) - gone, self.deleted | gone

    @rule(side=sides, sentence=st.sampled_from(SENTENCES))
    def say(self, side, sentence):
        self.homes[side].append(sentence.format(self._token()))
        self.homes[side].process()

    @rule(side=sides, pick=picks, change=changes, place=picks, process=st.booleans())
    def edit(self, side, pick, change, place, process):
        path = self._file(side, pick)
        text, come, gone = self._changed(side, path.read_text(), change, place)
        path.write_text(text)
        self._expect(come, gone)
        (self.homes[side].process if process else self.homes[side].sync)()

    @rule(side=sides, pick=picks, change=changes, place=picks)
    def save_in_the_page(self, side, pick, change, place):
        memory, path = self.homes[side], self._file(side, pick)
        document = memory._store.documents.at(path.relative_to(memory.path).as_posix())
        base = memory._store.documents.current(document).text
        text, come, gone = self._changed(side, base, change, place)
        given = {"file": document.path, "base": base, "text": text}
        save(Visit(memory, given, require=lambda _: None, allows=lambda _: True))
        self._expect(come, gone)

    @rule(side=sides, pick=picks)
    def open_an_editor(self, side, pick):
        path = self._file(side, pick)
        self.editors.append((side, path, path.read_text()))

    @precondition(lambda self: self.editors)
    @rule(pick=picks, place=picks)
    def save_from_an_editor_left_open(self, pick, place):
        side, path, opened = self.editors.pop(pick % len(self.editors))
        self.homes[side].sync()
        text, come, gone = self._changed(side, opened, "add", place)
        path.write_text(text)
        self._expect(come, gone)
        self.homes[side].sync()

    @rule(side=sides)
    def commit(self, side):
        self.homes[side].sync()
        commit(self.homes[side].path)

    @rule(side=sides, untracked=st.booleans())
    def stash_and_pop(self, side, untracked):
        memory = self.homes[side]
        memory.sync()
        before = current(memory)
        if "No local changes" not in git(memory.path, "stash", *["-u"] * untracked):
            memory.sync()
            git(memory.path, "stash", "pop")
        memory.sync()
        assert current(memory) == before

    @rule(side=sides, pick=picks, change=changes, place=picks)
    def edit_on_a_branch_and_merge_it(self, side, pick, change, place):
        self.commit(side)
        memory = self.homes[side]
        git(memory.path, "checkout", "-B", "idea")
        self.edit(side, pick, change, place, process=True)
        commit(memory.path)
        git(memory.path, "checkout", "main")
        memory.sync()
        git(memory.path, "merge", "idea")
        memory.sync()

    @rule(side=sides)
    def pull(self, side):
        memory, other = self.homes[side], self.homes[1 - side]
        for each in (0, 1):
            self.commit(each)
        said = git(memory.path, "pull", "--no-rebase", "--no-edit", other.path, "main", check=False)
        # One home removed an emptied file that the other has changed. Git leaves that to a person, who keeps it.
        assert all("modify/delete" in line for line in said.splitlines() if line.startswith("CONFLICT")), said
        commit(memory.path)
        memory.process()

    @rule(side=sides)
    def agree(self, side):
        for turn in range(5):
            self.pull((side + turn) % 2)
        first, second = map(current, self.homes)
        # The judge may take one made-up word for a change of another. The older line is then in History.
        replaced = {
            token
            for atom in self.homes[0].atoms(status="superseded")
            for token in TOKEN.findall(atom.text)
            if any(token in each.read_text() for each in self.homes[0].path.glob("scenarios/*.md"))
        }
        self.typed -= replaced - first
        assert first == second and self.typed <= first and not self.deleted & first
        for memory in self.homes:
            lines = [line for path in memory.path.glob("*/*.md") for line in path.read_text().splitlines()]
            shown = set(
                TOKEN.findall(" ".join(line for line in lines if "replaced" not in line and line[:2] == "- "))
            )
            assert self.typed <= shown and not self.deleted & shown
            assert memory.check() == []

    def teardown(self):
        try:
            self.agree(0)
        finally:
            for memory in self.homes:
                memory.close()
            shutil.rmtree(self.folder)


TestHomes = Homes.TestCase
TestHomes.settings = settings(
    max_examples=int(os.environ.get("STATEFUL_EXAMPLES", 3)),
    derandomize="STATEFUL_EXAMPLES" not in os.environ,
    stateful_step_count=40,
    phases=[Phase.generate],
)
