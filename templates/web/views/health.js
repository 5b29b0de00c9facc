// How memory stands: counts, waiting and failed work, spending, and what an agent is given.

import { action, busy, button, empty, field, filters, input, meta, notify, sheet, table } from "../controls.js";
import { counted, h, link, moment, number } from "../dom.js";
import { get, post, pulse } from "../server.js";

const loadContext = (at) => get("page/context", { budget: at.budget, query: at.query, subject: at.subject });
const dollars = (cost) => `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;
const section = (title, ...children) => h("section", { "aria-label": title }, h("h2", {}, title), children);

export const health = {
  title: () => "Health",
  async load(at) {
    const [status, given] = await Promise.all([get("v1/status"), loadContext(at)]);
    return { status, given };
  },
  draw: ({ status, given }, at) => sheet("Health", null,
    meta(status.path),
    h("ul.counts", { "aria-label": "Counts per layer" },
      count("L3 Personas", status.personas), count("L2 Scenarios", status.scenarios),
      count("L1 Atoms", status.atoms, `+ ${number(status.superseded)} superseded\n+ ${number(status.retracted)} retracted`),
      count("L0 Messages", status.messages)),
    section("Queue", queue(status)),
    section("Failed jobs", failures(status.failed)),
    status.problems.length > 0 && section("Files that need attention",
      h("ul.list", {}, status.problems.map(({ file, line, reason }) => h("li", {}, `${file}${line ? `, line ${line}` : ""}: ${reason}`)))),
    section("Spending", spending(status.llm)),
    section("Startup context", contextView(given, at)),
    section("Integrity", integrity())),
};

export const context = {
  section: "health",
  title: () => "Startup context",
  load: loadContext,
  draw: (given, at) => sheet("Startup context", null, contextView(given, at)),
};

const count = (label, value, more) =>
  h("li", {}, h("span.label", {}, label), " ", h("strong", {}, number(value)), more && [" ", h("span.meta", {}, more)]);

const processing = (label) => pulse.may_write && h("div.actions", {}, action(label, async () => {
  await post("v1/process");
  const { failed } = await get("v1/status");
  notify(failed.length ? `${counted(failed.length, "job")} failed again.` : "All work is done.", { isError: failed.length > 0 });
}));

const queue = ({ waiting, conflicts, llm }) => [
  h("p", {}, waiting ? `${counted(waiting, "message")} waiting to be distilled.` : "Nothing is waiting to be distilled.",
    llm?.waiting > 0 && ` The LLM has ${counted(llm.waiting, "item")} to read.`, llm?.paused && ` ${llm.paused}`,
    conflicts > 0 && [" ", link({ view: "review" }, `${counted(conflicts, "conflict")} to review`), "."]),
  (waiting > 0 || llm?.waiting > 0) && processing("Process now"),
];

const failures = (failed) => (failed.length
  ? [h("ul.list", {}, failed.map((text) => h("li", {}, text))), processing("Retry")]
  : h("p", {}, "No job has failed."));

function spending(llm) {
  if (!llm) return h("p", {}, "No LLM is set, so nothing is spent.");
  return [
    h("p", {}, `Today: ${number(llm.tokens_today)}${llm.daily_tokens ? ` of ${number(llm.daily_tokens)}` : ""} tokens, `,
      `and ${dollars(llm.cost_today)}${llm.daily_cost ? ` of ${dollars(llm.daily_cost)}` : ""}.`),
    meta(llm.model || "No model is set", llm.held_back > 0 && link({ view: "review" }, `${number(llm.held_back)} held back`)),
    llm.jobs.length > 0 && table(["When", "Job", "State", "Tokens", "Cost"], llm.jobs.map((job) =>
      [moment(job.at), job.kind, job.error ? `${job.state}: ${job.error}` : job.state,
        number(job.input_tokens + job.output_tokens), dollars(job.cost)])),
  ];
}

function contextView({ text, tokens, budget }, at) {
  const parts = text.split(/((?<=\[)[am]-\d[0-9a-z]{6,}(?=\]))/);
  return [
    h("p", {}, "Exactly what an agent gets from this space at startup."),
    filters({ view: at.view }, "Show",
      field("Budget in tokens", input("budget", budget, { type: "number", min: 0 })),
      field("Subject", input("subject", at.subject, { placeholder: "You" })),
      field("With a prompt", input("query", at.query, { placeholder: "None" }))),
    text ? h("pre.context", {}, parts.map((part, index) => (index % 2 ? link(part[0] === "a" ? { atom: part } : { message: part }, part) : part)))
      : empty("An agent would get nothing."),
    meta(`About ${number(tokens)} of ${number(budget)} tokens`),
  ];
}

function integrity() {
  const result = h("div", { role: "status" });
  const check = async () => {
    const faults = await post("v1/check");
    result.replaceChildren(faults.length ? h("ul.list", {}, faults.map((text) => h("li", {}, text))) : h("p", {}, "No faults found."));
  };
  return [
    h("p", {}, "Verify every message's seal, and every quote, link, file and index entry."),
    h("div.actions", {}, button("Run check", (event) => busy(event.currentTarget, check))), result,
  ];
}
