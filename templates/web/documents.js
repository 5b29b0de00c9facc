// A persona, scenario or other document, drawn from its rows.

import { button, empty, meta } from "./controls.js";
import { address, h, link, linkButton } from "./dom.js";
import { addRow, editRow, editSource } from "./editing.js";
import { forgetButton } from "./forgetting.js";
import { pulse } from "./server.js";

export const mayEdit = (document) => (document.kind === "skill" ? pulse.is_admin : pulse.may_write);
const holdsAtoms = (document) => ["persona", "scenario"].includes(document.kind);

/** With `isMarked`, it stands beside other layers, and the rows that pass that test are highlighted. */
export function documentView(document, isMarked) {
  const [first] = document.rows;
  const hasTitle = first?.kind === "heading" && first.level === 1;
  const title = hasTitle ? first.text : document.title;
  const body = h("div.body", {}, sectionsOf(document, hasTitle).map((each) => section(document, each, isMarked)));
  return h("article.document", { "aria-label": title },
    isMarked ? h("h3.title", {}, link({ file: document.path }, title)) : h("h1", {}, title),
    meta(document.path, !isMarked && document.rows.some((row) => row.is_traceable) && "choose a line to see where it comes from"),
    isMarked && !document.rows.some((row) => isMarked(document, row)) && empty("No line here shows it."),
    !isMarked && toolbar(document, body),
    document.problem && h("p.failure", {}, `This file needs attention: ${document.problem}`),
    body);
}

function toolbar(document, body) {
  const isPersona = document.kind === "persona";
  const subject = document.title;
  return h("div.actions", {},
    mayEdit(document) && button("Edit Markdown", () => editSource(document, body)),
    linkButton({ view: "versions", file: document.path }, "Versions"),
    isPersona && linkButton({ view: "as-of", file: document.path }, "As of a date"),
    isPersona && linkButton({ view: "context", subject }, "Startup context"),
    holdsAtoms(document) && linkButton({ view: "report", ...(isPersona ? { subject } : { id: document.path }) }, "Report"),
    isPersona && forgetButton("Forget person", { subject }));
}

function sectionsOf(document, hasTitle) {
  const sections = [{ heading: null, top: hasTitle && document.rows[0], rows: [] }];
  for (const row of document.rows.slice(hasTitle ? 1 : 0)) {
    if (row.kind === "heading") sections.push({ heading: row, top: row, rows: [] });
    else sections.at(-1).rows.push(row);
  }
  return sections;
}

function section(document, { heading, top, rows }, isMarked) {
  const isOpen = heading ? heading.takes_lines : document.kind === "scenario" && top;
  const takesLines = isOpen && !isMarked && holdsAtoms(document) && mayEdit(document) && !document.is_unreadable;
  if (!rows.length && !takesLines && (holdsAtoms(document) || !heading)) return null;
  const list = h("ul.rows", {}, rows.map((row) => rowView(document, row, isMarked)));
  const adding = takesLines && h("button.quiet.add", {
    type: "button",
    "aria-label": heading && `Add a line to ${heading.text}`,
    onclick: () => addRow(document, rows.at(-1) ?? top, list),
  }, "Add a line");
  const level = isMarked ? 4 : Math.min(Math.max(heading?.level ?? 2, 2), 4);
  return h("section", {},
    heading && h("div.heading", {}, h(`h${level}`, {}, heading.text), adding),
    list,
    heading && !rows.length && /^pinned$/i.test(heading.text) && empty("Agents always get what you pin."),
    !heading && adding);
}

function rowView(document, row, isMarked) {
  if (row.kind === "code") return h("li.plain", {}, h("pre", {}, row.spans[0].text));
  const marked = Boolean(isMarked?.(document, row));
  // A link can't hold links, so a line that leads to other pages is traced from its end.
  const leadsOn = document.kind === "wiki" && !isMarked && row.spans.some((span) => span.to?.file);
  const isLink = row.is_traceable && !leadsOn;
  const source = row.is_traceable && [" ", h("a.source", {
    href: address({ file: document.path, line: row.number }), "data-step": true, "aria-label": `Source of ${row.text}`,
  }, "source")];
  const words = isLink ? tracingLink(document, row, marked)
    : h("span.words", {}, (leadsOn ? withoutId(row.spans) : row.spans).map(linked), source);
  const isEditable = mayEdit(document) && !document.is_unreadable && row.role !== "index" && row.kind !== "footnote";
  const edit = isEditable && !isMarked && h("button.quiet.edit", {
    type: "button", title: row.text, onclick: () => editRow(document, row, words, [words, edit]),
  }, "Edit");
  const ordinal = row.lead.match(/\d+[.)]/);
  const classes = [row.kind, row.role, marked && "marked", /^(\s{2}|\t)/.test(row.lead) && "nested"];
  const outward = isLink && row.spans.filter((span) => span.url).map((span) => linked({ ...span, text: "↗" }));
  return h("li", { class: classes.filter(Boolean).join(" ") },
    ordinal && h("span.ordinal", {}, ordinal[0]), words, outward, edit);
}

function tracingLink(document, row, marked) {
  // An atom's id outlasts the line's number, so it makes the better address.
  const isOneAtom = holdsAtoms(document) && row.role !== "summary" && row.atoms.length;
  const to = { file: document.path, ...(isOneAtom ? { atom: row.atoms[0] } : { line: row.number }) };
  const [first, ...rest] = row.spans.filter((span) => !span.to?.message);
  const [, date, text] = first?.text.match(/^(?:(\d{4}-\d\d-\d\d): )?(.*)$/s) ?? [];
  return h("a.words", { href: address(to), "data-step": true, "aria-current": marked && "true" },
    date && [h("time", {}, date), " "], first && styled({ ...first, text }),
    rest.map((span) => (span.to && row.role === "history" ? h("small", {}, span.text) : styled(span))));
}

const withoutId = (spans) =>
  spans.map((span) => ({ ...span, text: span.text.replace(/ ?\(m-\w+\)\s*$|, a-\w+(?=\)\s*$)/, "") }));

const styled = ({ text, styles = [] }) => styles.reduce((inner, style) => h(style, {}, inner), text);

function linked(span) {
  if (span.url) return h("a", { href: span.url, title: span.url, target: "_blank", rel: "noopener noreferrer" }, styled(span));
  if (!span.to) return styled(span);
  return link(span.to.file ? { file: span.to.file } : span.to, styled(span));
}
