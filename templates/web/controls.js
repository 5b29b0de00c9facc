// The buttons, forms, notices and dialogs that every view is made of.

import { address, go, h, here, link, present } from "./dom.js";
import { changed, post } from "./server.js";

// The length of the server's lists.
export const PAGE = 50;
const NOTICE_MILLISECONDS = 8000;

let noticeTimer;
let fields = 0;

/** `undo` is the path and the body of the request that takes it back. */
export function notify(text, { undo, isError } = {}) {
  const notice = document.getElementById("notice");
  const close = () => notice.replaceChildren();
  // The notice outlasts a change of space.
  const { space } = here();
  const undoing = undo && action("Undo", async () => { await post(...undo, { space }); notify("Undone."); });
  const dismiss = h("button", { type: "button", "aria-label": "Dismiss", onclick: close }, "×");
  notice.replaceChildren(h(isError ? "div.failure" : "div", {}, h("span", {}, text), undoing, dismiss));
  clearTimeout(noticeTimer);
  if (!isError) noticeTimer = setTimeout(close, NOTICE_MILLISECONDS);
}

export const button = (label, onclick, style = "") => h(`button${style}`, { type: "button", onclick }, label);

/** Runs `work` once at a time. The button is not disabled, as that would take the keyboard's focus away. */
export async function busy(element, work, onError = (text) => notify(text, { isError: true })) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    onError(error.message, error.status);
  } finally {
    element.ariaBusy = null;
  }
}

/** A button that changes memory. */
export function action(label, work, style) {
  return button(label, (event) => busy(event.currentTarget, async () => { await work(); changed(); }), style);
}

export function field(label, control) {
  control.id = `field-${++fields}`;
  return h("div.field", {}, h("label", { for: control.id }, label), control);
}

export const input = (name, value, more) => h("input", { name, value, autocomplete: "off", ...more });

/** Each option is a value and its label. */
export const select = (name, options, chosen) =>
  h("select", { name }, options.map(([value, label]) =>
    h("option", { value, selected: String(value) === String(chosen ?? "") }, label)));

/** A form whose values go into the address. Choosing from a list applies at once. */
export function filters(fixed, label, ...children) {
  const apply = (form) => go({ ...fixed, ...Object.fromEntries(new FormData(form)) });
  const onsubmit = (event) => { event.preventDefault(); apply(event.currentTarget); };
  const onchange = (event) => event.target.matches("select, [type=checkbox]") && apply(event.currentTarget);
  return h("form.filters", { onsubmit, onchange }, children, label && h("button", {}, label));
}

export const sheet = (title, lead, ...children) =>
  h("div.sheet", {}, h("h1", {}, title), lead && h("p.lead", {}, lead), children);

export const empty = (...text) => h("p.empty", {}, text);
export const tag = (text, tone) => h(tone ? `span.tag.${tone}` : "span.tag", {}, text);
export const statusTag = (status) => status !== "current" && tag(status, "warn");
export const meta = (...parts) =>
  h("p.meta", {}, present(parts).map((part, index) => [index > 0 && " · ", part]));

/** Each entry is the values of an address, a label and whether it is the present one. */
export const tabs = (label, entries) =>
  h("nav.tabs", { "aria-label": label }, entries.map(([values, text, isCurrent]) =>
    h("a", { href: address(values), "aria-current": isCurrent && "page" }, text)));

export function pager(hasMore, offset = Number(here().offset ?? 0)) {
  const to = (next, label) => link({ ...here(), turn: null, offset: next > 0 ? next : null }, label);
  return (offset > 0 || hasMore) && h("nav.pager", { "aria-label": "Pages" },
    offset > 0 && to(offset - PAGE, "Previous page"), hasMore && to(offset + PAGE, "Next page"));
}

export function table(headings, rows) {
  const head = h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text))));
  const body = h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))));
  return h("div.scrolls", {}, h("table", {}, head, body));
}

export function dialog(title, ...children) {
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, h("h2", {}, title), children);
  document.body.append(box);
  box.showModal();
  return box;
}
