// Starts the page: shows the view that the address names, and keeps it in step with memory.

import { buildBar, markSection, showPulse, showSpaces } from "./bar.js";
import { field, input, sheet } from "./controls.js";
import { address, h, here, link } from "./dom.js";
import { hasUnsavedWords, isEditing } from "./editing.js";
import { onKey } from "./keys.js";
import { redraw } from "./redrawing.js";
import { Refusal, get, hasToken, pulse, setToken } from "./server.js";
import { conversation, conversations } from "./views/conversations.js";
import { entities, entity } from "./views/entities.js";
import { context, health } from "./views/health.js";
import { importFiles, importing } from "./views/importing.js";
import { projects } from "./views/projects.js";
import { pyramid } from "./views/pyramid.js";
import { report } from "./views/report.js";
import { review } from "./views/review.js";
import { scenarios } from "./views/scenarios.js";
import { search } from "./views/search.js";
import { task, tasks } from "./views/tasks.js";
import { asOf, digests, timeline, versions } from "./views/time.js";

const VIEWS = new Map(Object.entries({
  pyramid, scenarios, projects, search, conversations, conversation, review, timeline, "as-of": asOf, versions, digests,
  entities, entity, tasks, task, health, context, report, import: importing,
}));
// An outside save shows within about this long.
const PULSE_MILLISECONDS = 1000;

const main = document.getElementById("main");
// What is on the screen. `stamp` is the pulse that it was loaded under.
let shown = {};
let turn = 0;
let space = null;
let isLocked = false;

async function show() {
  const mine = ++turn;
  const at = here();
  const name = at.view ?? "pyramid";
  const view = VIEWS.get(name);
  const next = { search: location.search };
  let content;
  main.ariaBusy = String(next.search !== shown.search);
  markSection(view?.section ?? name);
  try {
    if (space !== (at.space ?? "")) await enterSpace(at);
    if (!view) throw new Refusal(`There is no view "${name}".`, 404);
    next.stamp = pulse.stamp;
    const data = await view.load(at);
    next.data = JSON.stringify([data, pulse.may_write, pulse.is_admin]);
    if (mine !== turn) return;
    if (followCorrection(data, at)) return show();
    document.title = `${view.title(data, at)} · Memory Pyramid`;
    content = () => view.draw(data, at);
  } catch (error) {
    if (mine !== turn) return;
    if (!(error instanceof Refusal)) throw error;
    // A view that is already there is worth more than the news that the server is away.
    if (next.search === shown.search && !error.status) return;
    isLocked = error.status === 401;
    // After a fault of the server's, the next pulse tries again.
    next.stamp = error.status >= 400 && error.status < 500 && error.status !== 429 ? pulse.stamp : null;
    next.data = error.message;
    content = () => (isLocked ? signIn() : failure(error));
  }
  main.ariaBusy = null;
  const isSameAddress = next.search === shown.search;
  if (isSameAddress && isEditing()) return;
  if (!isSameAddress || next.data !== shown.data) redraw(content(), isSameAddress);
  shown = { ...next, wasCurrent: Boolean(main.querySelector(".card.current")) };
  if (isLocked) main.querySelector("input").focus();
}

/** When the atom in view is reworded, its new wording takes its place. */
function followCorrection(data, at) {
  const successor = at.atom && location.search === shown.search && shown.wasCurrent && data.atoms?.[0].superseded_by;
  if (!successor || isEditing()) return false;
  history.replaceState(null, "", address({ ...at, atom: successor }));
  return true;
}

async function enterSpace(at) {
  space = null;
  const [beat, listed] = await Promise.allSettled([get("page/pulse"), get("v1/spaces", { space: null })]);
  const spaces = listed.value ?? [];
  // A token need not reach the server's own space.
  if (beat.reason?.status === 403 && !at.space && spaces.length) location.replace(address({ ...at, space: spaces[0].name }));
  Object.assign(pulse, beat.value);
  showSpaces(spaces);
  if (beat.reason) throw beat.reason;
  showPulse(true);
  space = at.space ?? "";
}

const failure = (error) => sheet(error.status === 404 ? "Not found" : "This can't be shown", null,
  h("p.failure", { role: "alert" }, error.message), h("p", {}, link({}, "Back to the pyramid")));

function signIn() {
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(event.target.elements.token.value.trim());
    [shown, space, isLocked] = [{}, null, false];
    show();
  };
  document.title = "Sign in · Memory Pyramid";
  return sheet("Sign in", ["This memory needs a token. ", h("code", {}, "pyramid token create"), " makes one."],
    hasToken() && h("p.failure", { role: "alert" }, "This token is unknown, expired or revoked."),
    h("form.filters", { onsubmit },
      field("Token", input("token", "", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" })),
      h("button.primary", {}, "Sign in")));
}

async function beat() {
  // Asking again for a space that was refused would only fill the audit log.
  const isRefused = space === null && shown.stamp !== null;
  if (document.hidden || isLocked || isRefused || main.ariaBusy === "true") return;
  const asked = here().space;
  try {
    const latest = await get("page/pulse");
    if (asked !== here().space) return;
    Object.assign(pulse, latest);
    showPulse(true);
    if (pulse.stamp !== shown.stamp && !isEditing()) await show();
  } catch (error) {
    showPulse(error.status === 429);
    if (error.status === 401 && !isEditing()) await show();
  }
}

async function keepBeating() {
  await beat();
  setTimeout(keepBeating, PULSE_MILLISECONDS);
}

function navigate() {
  if (hasUnsavedWords() && !confirm("Discard the words that you have not saved?")) {
    history.pushState(null, "", shown.search || "./");
    return;
  }
  document.querySelector("form.editor")?.dispatchEvent(new Event("reset"));
  document.querySelector("dialog")?.close();
  show();
}

function followLink(event) {
  const href = event.target.closest("a")?.getAttribute("href");
  const isPlain = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!isPlain || !(href === "./" || href?.startsWith("?"))) return;
  event.preventDefault();
  if (href !== (location.search || "./")) history.pushState(null, "", href);
  navigate();
}

function onDrag(event) {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") importFiles([...event.dataTransfer.files]);
}

buildBar();
addEventListener("click", followLink);
addEventListener("keydown", onKey);
addEventListener("navigate", navigate);
addEventListener("popstate", () => location.search !== shown.search || main.ariaBusy === "true" ? navigate() : null);
addEventListener("changed", show);
addEventListener("beforeunload", (event) => hasUnsavedWords() && event.preventDefault());
for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag);
show().finally(() => setTimeout(keepBeating, PULSE_MILLISECONDS));
