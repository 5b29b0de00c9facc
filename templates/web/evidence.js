// Messages with their quoted words highlighted, and atoms as cards.

import { action, button, meta, notify, statusTag, tag } from "./controls.js";
import { address, capital, counted, go, h, link, moment, ownDay, ownMoment } from "./dom.js";
import { editRow } from "./editing.js";
import { forgetButton } from "./forgetting.js";
import { post, pulse } from "./server.js";

const KINDS = { edit: "typed by hand", remembered: "remembered", synced: "from another home's file", output: "tool output", call: "tool call" };

export function turnView(turn) {
  const classes = [turn.role, turn.is_quoted && "quoted"].filter(Boolean).join(" ");
  // The words are no link, so that they can be selected. The keyboard has the date's link.
  const onclick = () => getSelection().isCollapsed && go({ message: turn.id });
  return h("li.turn", { class: classes },
    meta(h("strong", {}, turn.speaker), KINDS[turn.kind],
      h("a", { href: address({ message: turn.id }), title: "See what rests on this message", "data-step": true },
        ownMoment(turn.at), turn.atoms > 0 && ` · ${counted(turn.atoms, "atom")}`)),
    h("p.said", { onclick }, turn.parts.map(([text, isQuoted]) => (isQuoted ? h("mark", {}, text) : text))));
}

export const quoteView = (source) =>
  h("figure.quote", {},
    h("blockquote", {}, h("mark", {}, source.quote)),
    h("figcaption", {}, meta(source.speaker, link({ message: source.message }, ownDay(source.at)))));

export const period = (atom) =>
  atom.valid_until ? `${ownDay(atom.valid_from)} to ${ownDay(atom.valid_until)}` : `since ${ownDay(atom.valid_from)}`;

/** `line` is the document and row in which it can be edited, if one is in view. */
export function atomCard(atom, layers, line) {
  const text = h("p.statement", {}, link({ atom: atom.id }, atom.text));
  const places = layers.places.filter((place) => place.atom === atom.id);
  const successor = layers.successors[atom.superseded_by];
  const facts = [
    ["About", atom.subject],
    atom.lifecycle === "rejected" ? ["Dated", ownDay(atom.valid_from)] : ["Holds", period(atom)],
    atom.why && ["Why", atom.why],
    atom.because?.length && ["Because", atom.because.map((id) => h("div", {}, link({ atom: id }, id)))],
    atom.concerns?.length && ["Concerns", atom.concerns.join(", ")],
    ["Origin", h("span", { title: `by ${atom.made_by}` }, atom.origin, atom.origin === "reported" && ` by ${atom.made_by}`)],
    places.length && ["Shown in", places.map((place) =>
      h("div", {}, link({ file: place.path, atom: atom.id }, place.title), ` (${place.kind})`))],
    successor && ["Replaced by", link({ atom: atom.superseded_by }, successor)],
    ["Id", h("code", {}, atom.id)],
    ["Audit", link({ view: "report", id: atom.id }, "Report")],
  ];
  const actions = h("div.actions", {},
    line && button("Edit", () => editRow(line.document, line.row, text, [text, actions])),
    pulse.may_write && corrections(atom),
    forgetButton("Forget", { id: atom.id }));
  return h("article.card", { class: atom.status, "aria-label": `Atom ${atom.id}` },
    h("p.tags", {}, tag(atom.type), atom.lifecycle && atom.lifecycle !== atom.status && tag(atom.lifecycle),
      atom.lifecycle !== "rejected" && statusTag(atom.status), atom.pinned && tag("pinned", "good"),
      layers.disputed.includes(atom.id) && link({ view: "review" }, tag("in conflict", "warn"))),
    text,
    h("dl", {}, facts.filter(Boolean).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)])),
    actions);
}

function corrections({ id, status, pinned, lifecycle }) {
  const undoable = (label, path, undo, done) => action(label, async () => {
    await post(path, { id, undo });
    notify(done, { undo: [path, { id, undo: !undo }] });
  });
  const decide = (label, to) => action(label, async () => {
    await post("v1/amend", { id, lifecycle: to });
    notify(`${capital(to)}.`, { undo: ["v1/amend", { id, lifecycle }] });
  });
  if (lifecycle === "rejected") return decide("Accept", "accepted");
  if (lifecycle === "proposed") return [decide("Accept", "accepted"), decide("Reject", "rejected")];
  if (status === "retracted") return undoable("Restore", "v1/retract", true, "Restored.");
  return [
    status === "current" && (pinned
      ? undoable("Unpin", "v1/pin", true, "Unpinned.")
      : undoable("Pin", "v1/pin", false, "Pinned. Agents always get it at startup.")),
    undoable("Retract", "v1/retract", false, "Retracted. Its history stays."),
  ];
}

export const historyView = (changes) =>
  h("ol.history", {}, changes.map((change) => h("li", {},
    `${capital(change.action)} by ${change.by}`, change.file && ` in ${change.file}`,
    meta(change.message ? link({ message: change.message }, moment(change.at)) : moment(change.at)))));
