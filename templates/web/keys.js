// Keyboard shortcuts. Everything is also a plain link or button, in the order of the page.

import { button, dialog } from "./controls.js";
import { h } from "./dom.js";

const KEYS = [
  ["/", "Search"],
  ["j and k", "Next and previous line"],
  ["Enter", "Open the line, or save an edit"],
  ["e", "Edit the line"],
  ["Escape", "Cancel an edit, or close a dialog"],
  ["?", "This list"],
];

export function showKeys() {
  const box = dialog("Keyboard shortcuts",
    h("dl", {}, KEYS.map(([key, what]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, what)])),
    h("div.actions", {}, button("Close", () => box.close())));
}

function step(by) {
  const lines = [...document.querySelectorAll("main [data-step]")];
  const at = lines.indexOf(document.activeElement);
  lines[at < 0 ? 0 : at + by]?.focus();
}

function edit() {
  const own = document.activeElement.closest("li")?.querySelector("button.edit");
  (own ?? [...document.querySelectorAll(".card button")].find((each) => each.textContent === "Edit"))?.click();
}

const SHORTCUTS = {
  "/": () => (document.querySelector(".query input") ?? document.getElementById("search")).select(),
  "?": showKeys,
  j: () => step(1),
  k: () => step(-1),
  e: edit,
};

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const arrow = event.target.matches("[data-step]") && { ArrowDown: "j", ArrowUp: "k" }[event.key];
  const shortcut = SHORTCUTS[arrow || event.key];
  if (!shortcut) return;
  event.preventDefault();
  shortcut();
}
