// What coding agents know of each project: its briefing, its latest work and its records.

import { empty, meta, sheet } from "../controls.js";
import { day, h, link, linkButton } from "../dom.js";
import { get } from "../server.js";

export const projects = {
  title: () => "Projects",
  load: () => get("page/projects"),
  draw: (data) => sheet("Projects", "Those of this space. A project that hooks have captured has a space of its own.",
    data.length ? data.map(project) : empty("No project is known here. `pyramid setup` imports your agents' logs.")),
};

const project = ({ name, briefing, episodes, records }) => h("section", { "aria-label": name },
  h("h2", {}, name),
  briefing && h("div.actions", {}, linkButton({ file: briefing }, "Briefing")),
  list("Work", episodes.map(({ path, title, last }) => [link({ file: path }, title), meta(day(last))])),
  list("Records", records.map(({ id, text, type, lifecycle }) => [link({ atom: id }, text), meta(type, lifecycle)])));

const list = (label, rows) =>
  rows.length > 0 && [h("h3.label", {}, label), h("ul.list.brief", {}, rows.map((row) => h("li", {}, row)))];
