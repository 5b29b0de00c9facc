// L2: what is going on, what has ended, and when each took place.

import { empty, meta, pager, sheet } from "../controls.js";
import { address, counted, day, h, svg } from "../dom.js";
import { get } from "../server.js";

const STATES = { active: "Active", quiet: "Gone quiet", done: "Done", dropped: "Dropped" };
// In hundredths of the timeline: a scenario of one day must still be seen.
const LEAST_WIDTH = 0.8;

export const scenarios = {
  title: () => "Scenarios",
  load: (at) => get("page/scenarios", { offset: at.offset }),
  draw(data) {
    const times = data.scenarios.flatMap(({ first, last }) => [Date.parse(first), Date.parse(last)]);
    const whole = [Math.min(...times), Math.max(...times)];
    return sheet("Scenarios", "The things going on, the most recent first.",
      times.length ? h("p.meta.axis", {}, whole.map((time) => h("span", {}, day(time))))
        : empty("No scenario has been found yet. It takes a few words on one subject."),
      Object.keys(STATES).map((state) => group(state, data.scenarios.filter((each) => each.state === state), whole)),
      pager(data.has_more));
  },
};

const group = (state, found, whole) => found.length > 0 && h(`section.spans.${state}`, { "aria-label": STATES[state] },
  h("h2.label", {}, STATES[state]),
  h("ul.list", {}, found.map((each) => h("li", {},
    h("a.statement", { href: address({ file: each.path }), "data-step": true }, each.title),
    each.latest && h("p.gist", {}, each.latest),
    span(each, whole),
    meta([...new Set([day(each.first), day(each.last)])].join(" – "), counted(each.items, "item"))))));

function span({ first, last }, [start, end]) {
  const place = (at) => ((Date.parse(at) - start) / (end - start || 1)) * (100 - LEAST_WIDTH);
  return svg("svg", { class: "span", "aria-hidden": "true" },
    svg("rect", { x: `${place(first)}%`, width: `${place(last) - place(first) + LEAST_WIDTH}%`, height: "100%", rx: 3 }));
}
