// Forgetting: show what would go, ask, then erase.

import { busy, button, dialog, notify } from "./controls.js";
import { counted, go, h, number } from "./dom.js";
import { post, pulse } from "./server.js";

const PARTS = {
  atoms: "Atoms that go",
  messages: "Messages that go",
  redacted: "Messages that lose the quoted words",
  kept: "Atoms that stay, on other evidence or as another wording",
  files: "Files that change",
  spaces: "Other spaces that lose a shared copy",
};

/** `target` has one of id, conversation and subject. */
export const forgetButton = (label, target, style = "") =>
  pulse.is_admin && button(label, (event) => busy(event.currentTarget, () => ask(target)), `.danger${style}`);

async function ask(target) {
  const preview = await post("page/erasure-preview", target);
  const failure = h("p.failure", { role: "alert" });
  const erase = async () => {
    const erased = await post("v1/forget", target);
    box.close();
    go({});
    report(erased);
  };
  const box = dialog("Forget for good?",
    h("p", {}, "This erases the words from every layer, file and earlier version. It can't be undone."),
    h("div.preview", { tabindex: -1 }, Object.entries(PARTS).map(([name, title]) => part(title, preview[name]))),
    failure,
    h("div.actions", {},
      h("button", { type: "button", autofocus: true, onclick: () => box.close() }, "Cancel"),
      button("Forget for good", (event) => busy(event.currentTarget, erase, (text) => (failure.textContent = text)),
        ".primary.danger")));
}

function part(title, { count, texts }) {
  const rest = count - texts.length;
  return count > 0 && [
    h("h3", {}, `${title} (${number(count)})`),
    h("ul", {}, texts.map((text) => h("li", {}, text)), rest > 0 && h("li.meta", {}, `and ${number(rest)} more`)),
  ];
}

function report({ atoms, messages, redacted, spaces, not_cleaned: left }) {
  const words = redacted.length ? `, and words from ${counted(redacted.length, "message")}` : "";
  notify(`Erased ${counted(atoms.length, "atom")} and ${counted(messages.length, "message")}${words}.`
    + (spaces.length ? ` Shared copies went from ${spaces.join(", ")}.` : ""));
  if (!left.length) return;
  const box = dialog("Copies remain",
    h("p", {}, "These could not be cleaned, and may still hold the words:"),
    h("ul", {}, left.map((place) => h("li", {}, h("code", {}, place)))),
    h("div.actions", {}, button("Close", () => box.close())));
}
