// The bar at the top: sections, search, waiting work, the space and the theme.

import { button, select } from "./controls.js";
import { address, go, h, here, number } from "./dom.js";
import { showKeys } from "./keys.js";
import { hasToken, pulse, setToken } from "./server.js";

const SECTIONS = { pyramid: "Pyramid", scenarios: "Scenarios", projects: "Projects", conversations: "Conversations",
  review: "Review", timeline: "Timeline", entities: "Entities", tasks: "Tasks", health: "Health", report: "Audit report", import: "Import" };
const THEME = "pyramid theme";

const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME) ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Going back to the system's theme means following it again.
  localStorage.setItem(THEME, (root.dataset.theme = next === system ? "" : next));
}

const links = Object.entries(SECTIONS).map(([view, label]) => h("a", { "data-view": view }, label));
const brand = h("a.brand", { "aria-label": "Memory Pyramid" }, h("img", { src: "web/icon.svg", alt: "" }));
const toReview = h("span.badge", { "aria-hidden": "true" });
const state = h("span.meta", { role: "status" });
const switcher = h("span", {});
const signOut = button("Sign out", () => { setToken(null); location.assign("./"); }, ".quiet");
const box = h("input", { type: "search", id: "search", name: "q", placeholder: "Search", "aria-label": "Search memory", autocomplete: "off" });

export function buildBar() {
  const onsubmit = (event) => {
    event.preventDefault();
    go({ view: "search", q: box.value });
    box.value = "";
    box.blur();
  };
  links.find((each) => each.dataset.view === "review").append(toReview);
  document.getElementById("bar").append(brand,
    h("nav", { "aria-label": "Sections" }, links), state, h("form", { role: "search", onsubmit }, box), switcher, signOut,
    h("button.quiet.icon", { type: "button", "aria-label": "Switch theme", title: "Light or dark", onclick: switchTheme }, h("span.half", {})),
    h("button.quiet.icon.keys", { type: "button", "aria-label": "Keyboard shortcuts", onclick: showKeys }, "?"));
}

export function markSection(section) {
  brand.href = address({});
  for (const each of links) {
    each.href = address({ view: each.dataset.view === "pyramid" ? null : each.dataset.view });
    each.ariaCurrent = each.dataset.view === section ? "page" : null;
    if (each.ariaCurrent) each.parentNode.scrollLeft = each.offsetLeft - innerWidth / 3;
  }
  signOut.hidden = !hasToken();
}

export function showPulse(isReachable) {
  toReview.textContent = pulse.to_review ? number(pulse.to_review) : "";
  const text = !isReachable ? "Not connected" : pulse.waiting ? `Distilling ${number(pulse.waiting)}…` : "";
  if (state.textContent !== text) state.textContent = text;
}

export function showSpaces(spaces) {
  const present = here().space ?? pulse.space;
  const names = [...new Set([...spaces.map((each) => each.name), present].filter(Boolean))];
  const list = select("space", names.map((name) => [name, name]), present);
  list.ariaLabel = "Space";
  list.addEventListener("change", () => go({ space: list.value }));
  switcher.replaceChildren(...(names.length > 1 ? [list] : []));
}
