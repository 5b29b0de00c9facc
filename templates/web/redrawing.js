// Putting a view on the screen without losing a person's place in it.

const FOCUSABLE = "a, button, input, select, summary";
const ROOM_ABOVE = 1 / 3;

const main = document.getElementById("main");
const all = (selector) => [...main.querySelectorAll(selector)];
const identity = (element) => element.dataset.same ?? element.getAttribute("href") ?? (element.name || element.ariaLabel || element.textContent);

/** `isSameAddress`: memory changed under the view, so what was unfolded or half typed stays too. */
export function redraw(content, isSameAddress) {
  const focused = main.contains(document.activeElement) && document.activeElement !== main && document.activeElement;
  const place = all(FOCUSABLE).indexOf(focused);
  const caret = focused && focused.selectionStart;
  const scrolls = new Map(all(isSameAddress ? "[data-scroll], .layer" : "[data-scroll]").map((each) => [scrollKey(each), each.scrollTop]));
  const unfolded = all("details").map((each) => each.open);
  const typed = all("input[name]").filter((each) => each.value !== each.defaultValue);

  main.replaceChildren(content);

  for (const each of all("[data-scroll], .layer")) each.scrollTop = scrolls.get(scrollKey(each)) ?? 0;
  if (isSameAddress) {
    all("details").forEach((each, index) => (each.open = unfolded[index] ?? each.open));
    for (const old of typed) all("input").filter((each) => each.name === old.name).forEach((each) => (each.value = old.value));
  }
  const candidates = all(FOCUSABLE);
  const same = focused && [candidates[place], ...candidates].find((each) => each && identity(each) === identity(focused));
  const heir = same || (isSameAddress && candidates[place]);
  if (heir || focused || !isSameAddress) (heir || main).focus({ preventScroll: true });
  if (same && typeof caret === "number") same.setSelectionRange?.(caret, caret);
  if (!isSameAddress) reveal(Boolean(same));
}

const scrollKey = (element) => element.dataset.scroll ?? element.ariaLabel;

function reveal(isInPlace) {
  if (!isInPlace || document.activeElement.closest(".shelves, .pager, .tabs")) scrollTo(0, 0);
  const layers = all(".layer");
  const isStacked = layers.length > 0 && getComputedStyle(layers[0]).overflowY === "visible";
  for (const layer of isStacked ? [] : [...layers, ...all(".shelves")]) {
    const marked = layer.querySelector(".marked, .quoted mark, [aria-current=page]") ?? layer.querySelector(".quoted");
    if (!marked) continue;
    const [box, frame] = [marked, layer].map((each) => each.getBoundingClientRect());
    if (box.top < frame.top || box.bottom > frame.bottom) layer.scrollTop += box.top - frame.top - frame.height * ROOM_ABOVE;
  }
  if (isStacked) scrollTo(0, 0);
  const opened = main.querySelector("[data-reveal]");
  if (opened && getComputedStyle(opened).position !== "sticky") opened.scrollIntoView();
}
