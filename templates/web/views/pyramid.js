// The library with one document open or, once a line is chosen, the four layers side by side.

import { empty, field, input, meta, statusTag } from "../controls.js";
import { documentView, mayEdit } from "../documents.js";
import { address, capital, counted, h, link, linkButton, number } from "../dom.js";
import { atomCard, historyView, period, turnView } from "../evidence.js";
import { forgetButton } from "../forgetting.js";
import { get, pulse } from "../server.js";
import { welcome } from "./importing.js";

// A shelf shows this many until a person filters or asks for all.
const SHELF = 40;
const SHELVES = { wiki: "Wiki" };

let filter = "";
const unfolded = new Set();

export const pyramid = {
  title: (data) => data.document?.title ?? data.top?.title ?? "Pyramid",
  async load(at) {
    const data = await get("page/pyramid", { file: at.file, line: at.line, atom: at.atom, message: at.message });
    return data.library?.length === 0 ? { ...data, waiting: pulse.waiting, has_messages: pulse.has_messages } : data;
  },
  draw(data, at) {
    if (!data.library) return layers(data, at);
    if (!data.library.length) return welcome();
    return h("div.library", {},
      h("div.reading", {}, data.document ? documentView(data.document) : empty("Choose a document.")),
      shelves(data.library, data.document?.path));
  },
};

function shelves(library, opened) {
  const lists = h("div", {});
  const fill = () => lists.replaceChildren(...library.flatMap((each) => shelf(each, opened, fill)));
  const oninput = (event) => { filter = event.target.value; fill(); };
  fill();
  return h("nav.shelves", { "aria-label": "Documents", "data-scroll": "shelves" },
    field("Filter documents", input("filter", filter, { type: "search", oninput })), lists);
}

function shelf({ kind, documents }, opened, fill) {
  const found = documents.filter((names) => names.join(" ").toLowerCase().includes(filter.trim().toLowerCase()));
  const shown = found.filter(([path], index) => unfolded.has(kind) || index < SHELF || path === opened);
  const onclick = () => { unfolded.add(kind); fill(); };
  if (!found.length) return [];
  return h("section", {},
    h("h2.label", {}, SHELVES[kind] ?? `${capital(kind)}s`),
    h("ul", {}, shown.map(([file, title]) =>
      h("li", {}, h("a", { href: address({ file }), title: file, "aria-current": file === opened && "page" }, title)))),
    shown.length < found.length && h("button.quiet", { type: "button", onclick }, `Show all ${number(found.length)}`));
}

function layers(data, at) {
  const ids = new Set(data.atoms.map((atom) => atom.id));
  const isMarked = (document, row) =>
    (document.path === at.file && row.number === Number(at.line)) || (row.role !== "index" && ids.has(row.atoms?.[0]));
  const kind = data.top?.kind ?? "persona";
  return h("div.layers", { class: at.message && "upward" },
    h("h1.unseen", {}, at.message ? "What rests on this message" : "Where this comes from"),
    layer(kind === "persona" && "L3", capital(kind), data.top?.path,
      data.top ? documentView(data.top, isMarked) : empty("No persona shows this.")),
    layer("L2", "Scenario", data.scenarios[0]?.path,
      data.scenarios.length ? data.scenarios.map((each) => documentView(each, isMarked)) : empty("No scenario shows this.")),
    layer("L1", "Atoms", null, atoms(data, at)),
    layer("L0", "Conversation", null, conversation(data, at)));
}

const layer = (level, name, key, content) =>
  h("section.layer", { "aria-label": name, "data-scroll": key, "data-level": level },
    h("h2.label", {}, level && h("span.level", { "aria-hidden": "true" }, level), name), content);

function atoms(data, at) {
  if (!data.atoms.length) return empty(at.message ? "Nothing rests on this message." : "This line rests directly on messages.");
  const editable = [data.top, ...data.scenarios]
    .filter((each) => ["persona", "scenario"].includes(each?.kind) && mayEdit(each) && !each.is_unreadable)
    .sort((one, other) => (other.path === at.file) - (one.path === at.file));
  const lineOf = (atom) => editable.flatMap((document) => document.rows
    .filter((row) => row.atoms?.[0] === atom.id && ["item", "prose", "history"].includes(row.role))
    .map((row) => ({ document, row })))[0];
  return [
    data.atoms.map((atom) => atomCard(atom, data, lineOf(atom))),
    data.more_atoms > 0 && meta(`and ${counted(data.more_atoms, "more atom")}`),
    data.replaces.length > 0 && [
      h("h3.label", {}, "It replaced"),
      h("ul.history", {}, data.replaces.map((old) =>
        h("li", {}, link({ atom: old.id }, old.text), meta(period(old), statusTag(old.status))))),
      data.replaces_more && meta("And earlier ones. The report has them all."),
    ],
    data.history.length > 0 && [h("h3.label", {}, "History"), historyView(data.history)],
  ];
}

function conversation(data, at) {
  return [
    data.threads.map((turns) => h("div.thread", {},
      h("h3.title", {}, link(
        { view: "conversation", name: turns[0].conversation, turn: turns.find((turn) => turn.is_quoted)?.id },
        data.titles[turns[0].conversation])),
      h("ol.turns", {}, turns.map((turn) => {
        const view = turnView(turn);
        if (turn.id === at.message) {
          view.append(h("div.actions", {}, forgetButton("Forget message", { id: turn.id }),
            linkButton({ view: "report", id: turn.id }, "Report")));
        }
        return view;
      })))),
    data.more_messages > 0 && meta(`Also said in ${counted(data.more_messages, "earlier message")}. The report has them all.`),
  ];
}
