// Choosing a person or a fact, and downloading the audit report on it.

import { busy, field, input, notify, sheet } from "../controls.js";
import { h, today } from "../dom.js";
import { get, send } from "../server.js";

// Long enough for the browser to have begun saving.
const KEPT_MILLISECONDS = 60_000;

export const report = {
  title: () => "Audit report",
  async load(at) {
    const [personas, traced] = await Promise.all([
      get("page/documents", { kind: "persona" }),
      at.id ? get("v1/trace", { id_or_location: at.id }) : null,
    ]);
    return { names: personas.map((each) => each.title), text: traced?.text };
  },
  draw: ({ names, text }, at) => sheet("Audit report",
    "Every atom on a person or a fact, with its evidence, its history and where it is shown. The HTML file stands alone, and prints well.",
    at.id
      ? choice("A fact", h("p.statement", {}, text), field("Id or place", input("id", at.id, { required: true })))
      : [
        choice("A person", h("p.meta", {}, "The atoms that come from their words, and those that name them."),
          field("Person", input("subject", at.subject ?? (names.includes("user") ? "user" : names[0]), { required: true, list: "people" })),
          h("datalist", { id: "people" }, names.map((value) => h("option", { value })))),
        !at.subject && choice("A fact", h("p.meta", {}, "With what it replaced, and what replaced it. Every atom's card has a Report link too."),
          field("Id or place", input("id", "", { required: true, placeholder: "personas/user.md:12" }))),
      ]),
};

function choice(title, about, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    const target = Object.fromEntries(new FormData(event.target));
    busy(event.target, () => download(target, event.submitter?.value ?? "html"));
  };
  return h("form.card", { onsubmit, "aria-label": title }, h("h2", {}, title), about,
    h("div.filters", {}, fields,
      h("button.primary", { value: "html" }, "Download HTML"), h("button", { value: "csv" }, "Download CSV")));
}

/** Fetched rather than linked, because a link can't carry the token. */
async function download(target, format) {
  const reply = await send("page/report", { ...target, format });
  // Typed as bytes, so that the browser saves it and never opens it as a page of this site.
  const href = URL.createObjectURL(new Blob([await reply.arrayBuffer()], { type: "application/octet-stream" }));
  const name = `audit-${(target.subject ?? target.id).replace(/[^\p{L}\p{N}]+/gu, "-")}-${today()}.${format}`;
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MILLISECONDS);
  notify(`Downloaded ${name}. Forgetting does not reach this copy.`);
}
