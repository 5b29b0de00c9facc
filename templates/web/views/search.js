// Search across the layers, with each stage's part of every score.

import { empty, field, filters, input, meta, select, sheet, statusTag, tag } from "../controls.js";
import { address, capital, clipped, counted, endOf, h, link, ownDay, toItem } from "../dom.js";
import { get } from "../server.js";

const HITS = 20;
const SURE = 0.5;
const HIT_CHARACTERS = 420;
// A smaller part of a score would be shown as 0.00.
const LEAST_PART = 0.005;
const LAYERS = ["persona", "scenario", "atom", "message", "skill"];
const TYPES = ["fact", "preference", "decision", "commitment", "goal", "event", "instruction", "relationship",
  "context", "learning", "observation", "error", "artifact", "constraint", "lesson", "rationale"];
const STAGES = {
  words: "Shares words with the query",
  meaning: "Close in meaning",
  burst: "The messages sent with it match",
  atoms: "Its atoms match, or matter",
  scenario: "Its scenario matches",
  entity: "Names what the query names",
  spread: "Better hits are from the same sitting",
  exact: "Has the very letters",
  sureness: "How sure the search is that anything fits",
  passage: "The turns around it match",
  reply: "Answers a turn that matches",
  conversation: "Its conversation matches",
  speaker: "Who said it, or whom it is about",
  period: "From the period asked about",
  when: "Gives a time",
  substance: "Likely to hold news",
  priority: "Its type, and how far it has faded",
  "atom's own match": "How well the atom itself matches",
  "cross-encoder": "Reread by the deep model",
};

const choices = (all, values) => [["", all], ...values.map((value) => [value, capital(value)])];

export const search = {
  title: (_, at) => (at.q ? `Search: ${at.q}` : "Search"),
  load: async (at) => (at.q?.trim() ? get("v1/recall", {
    query: at.q, layer: at.layer, types: at.type, subject: at.subject, conversation: at.conversation,
    since: at.since, until: at.until, as_of: endOf(at.as_of), known_at: endOf(at.known_at), deep: at.deep, limit: at.limit ?? HITS, explain: true,
  }) : null),
  draw: (hits, at) => sheet("Search", null, form(at), results(hits, at)),
};

function form(at) {
  const isNarrowed = at.conversation || at.since || at.until || at.as_of || at.known_at || at.deep;
  return filters({ view: "search" }, null,
    h("div.query", {}, input("q", at.q, { type: "search", "aria-label": "Query", placeholder: "Words, or a question" }),
      h("button.primary", {}, "Search")),
    field("Layer", select("layer", choices("All layers", LAYERS), at.layer)),
    field("Type", select("type", choices("All types", TYPES), at.type)),
    field("Subject", input("subject", at.subject, { placeholder: "Anyone" })),
    h("details.more", { open: Boolean(isNarrowed) }, h("summary", {}, "More filters"), h("div.filters", {},
      field("Conversation", input("conversation", at.conversation)),
      field("Said from", input("since", at.since, { type: "date" })),
      field("Said until", input("until", at.until, { type: "date" })),
      field("Held as of", input("as_of", at.as_of, { type: "date" })),
      field("Recorded by", input("known_at", at.known_at, { type: "date" })),
      h("label.check", {}, input("deep", "true", { type: "checkbox", checked: Boolean(at.deep) }), "Deep (slower)"))));
}

function results(hits, at) {
  if (!hits) return empty("Search by words or by meaning, in everything that was said and distilled.");
  if (!hits.length) return empty("Nothing matches. Try other words, or fewer filters.");
  const limit = Number(at.limit ?? HITS);
  return [
    hits[0].score < SURE && empty("Nothing fits well. These are the nearest."),
    h("h2.label", {}, counted(hits.length, "result")),
    h("ol.list", { "aria-label": "Results" }, hits.map((hit) => hitView(hit, at.q))),
    hits.length >= limit && h("div.actions", {},
      h("a.button", { href: address({ ...at, limit: limit + HITS }), "data-same": "more" }, "Show more")),
  ];
}

function hitView(hit, query) {
  const source = hit.sources.at(-1);
  const file = hit.location?.replace(/:\d+$/, "");
  const to = /^[am]-\d/.test(hit.id) ? { file, ...toItem(hit.id) } : { file: file ?? hit.id };
  return h("li", {},
    h("a.statement", { href: address(to), "data-step": true }, emphasised(hit.layer === "message" ? source.quote : hit.text, query)),
    meta([tag(hit.layer, "good")], hit.type, statusTag(["proposed", "rejected"].includes(hit.lifecycle) ? hit.lifecycle : hit.status), source?.speaker,
      source && ownDay(source.at), hit.location,
      source && link({ view: "conversation", name: source.conversation, turn: source.message }, hit.conversation_title)),
    h("details.why", {}, h("summary", {}, "Why it ranked"), reasons(hit)));
}

function emphasised(text, query) {
  const words = query.match(/[\p{L}\p{N}]{3,}|\p{Script=Han}{2}/gu);
  if (!words) return clipped(text, HIT_CHARACTERS);
  const pattern = new RegExp(`(?<![a-z])(${words.join("|")})`, "iu");
  const first = text.search(pattern);
  const shown = first > HIT_CHARACTERS * 0.8 ? `…${text.slice(first - HIT_CHARACTERS / 4)}` : text;
  return clipped(shown, HIT_CHARACTERS).split(pattern).map((part, index) => (index % 2 ? h("strong", {}, part) : part));
}

function reasons(hit) {
  const parts = hit.why.filter(([, part]) => Math.abs(part) >= LEAST_PART).sort((one, other) => other[1] - one[1]);
  const max = Math.max(...parts.map(([, part]) => Math.abs(part)));
  const row = (name, bar, value) => h("tr", {}, h("th", { scope: "row" }, name), h("td", {}, bar), h("td", {}, value));
  return [
    h("table", {}, h("tbody", {},
      parts.map(([stage, part]) => row(STAGES[stage] ?? capital(stage),
        h("progress", { max, value: Math.abs(part), class: part < 0 && "against", "aria-hidden": "true" }),
        `${part < 0 ? "−" : "+"}${Math.abs(part).toFixed(2)}`)),
      row("Score", null, hit.score.toFixed(2)))),
    hit.path.length > 1 && meta("Reached through shared entities", hit.path.map((id) => link({ atom: id }, id))),
  ];
}
