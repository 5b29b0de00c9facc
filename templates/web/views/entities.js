// The people, places and things that atoms name, and the neighbourhood of one.

import { empty, field, filters, input, meta, pager, sheet } from "../controls.js";
import { address, clipped, counted, h, linkButton, ownDay, svg } from "../dom.js";
import { get } from "../server.js";

// The picture's own units. A narrow screen gets a taller one, so that names stay legible.
const WIDE = { width: 760, height: 440, across: 270, down: 175, letters: 20 };
const NARROW = { width: 360, height: 480, across: 125, down: 205, letters: 13 };
const TYPES = ["person", "place", "organisation", "thing"];

const toEntity = ({ name, type, file }) => address(file ? { file } : { view: "entity", name, type });

export const entities = {
  title: () => "Entities",
  load: (at) => get("page/entities", { q: at.q, offset: at.offset }),
  draw: (data, at) => sheet("Entities", "The people, places and things that memory names, the most named first.",
    filters({ view: "entities" }, "Filter", field("Name", input("q", at.q, { type: "search" }))),
    data.entities.length ? h("ul.tiles", {}, data.entities.map((each) => h("li", {},
      h("a.statement", { href: toEntity(each), "data-step": true }, each.name),
      h("p.meta", {}, h(`span.dot.${each.type}`, {}), each.type)))) : empty("There are no entities to show."),
    pager(data.has_more)),
};

export const entity = {
  section: "entities",
  title: (data) => data.name,
  load: (at) => get("page/neighbourhood", { name: at.name, type: at.type }),
  draw: (data) => sheet(data.name, null,
    meta(data.type, data.aliases.length > 0 && `also called ${data.aliases.join(", ")}`),
    h("figure.picture", {}, neighbourhood(data), h("figcaption.meta", {},
      TYPES.map((type) => h("span", {}, h(`span.dot.${type}`, {}), type)),
      h("span", {}, "A line leads to an atom that names both; a dashed one, to who said it."))),
    h("h2", {}, data.has_more ? "Latest atoms" : "Atoms"),
    h("ul.list.brief", {}, data.atoms.map((atom) => h("li", {},
      h("a.statement", { href: address({ atom: atom.id }), "data-step": true }, atom.text), meta(ownDay(atom.said))))),
    h("div.actions", {}, linkButton({ view: "search", q: data.name }, "Search for it"),
      linkButton({ view: "report", subject: data.name }, "Report"))),
};

function neighbourhood({ name, type, neighbours }) {
  const { width, height, across, down, letters } = matchMedia("(max-width: 640px)").matches ? NARROW : WIDE;
  // A few neighbours lie in a flat band, with no empty room above and below.
  const share = neighbours.length > 6 ? 1 : neighbours.length > 2 ? 0.7 : 0.3;
  const placed = neighbours.map((each, index) => {
    const angle = (2 * Math.PI * index) / neighbours.length;
    return { ...each, x: across * Math.cos(angle), y: share * down * Math.sin(angle) };
  });
  const tall = share * height + 30;
  return svg("svg", { viewBox: `${-width / 2} ${-tall / 2} ${width} ${tall}`, role: "group", "aria-label": `Neighbourhood of ${name}` },
    placed.map(({ x, y, atoms, name: other, file }) =>
      svg("a", { href: address({ atom: atoms[0] }), tabindex: -1, "aria-hidden": "true" },
        svg("title", {}, `${counted(atoms.length, "atom")} with ${other}`),
        svg("line", { class: "reach", x2: x, y2: y }),
        svg("line", { class: "edge", "stroke-dasharray": file && "5 4", x2: x, y2: y, "stroke-width": Math.min(1 + Math.log2(atoms.length), 5) }))),
    placed.map((each) => svg("a", { href: toEntity(each), "aria-label": each.name },
      svg("circle", { class: "reach", cx: each.x, cy: each.y, r: 26 }),
      svg("circle", { class: each.type, cx: each.x, cy: each.y, r: 9 }),
      svg("text", { x: each.x, y: each.y + (each.y < -1 ? -17 : 27) }, clipped(each.name, letters)))),
    svg("circle", { class: type, r: 15 }),
    svg("text", { class: "centre", y: 38 }, clipped(name, letters)));
}
