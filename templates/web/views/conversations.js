// L0: the conversations, and one of them in full.

import { empty, field, filters, input, meta, pager, sheet } from "../controls.js";
import { address, counted, ownDay, h, linkButton } from "../dom.js";
import { turnView } from "../evidence.js";
import { forgetButton } from "../forgetting.js";
import { get } from "../server.js";

// An id that a person chose says something, and is shown.
const MADE_UP = /[0-9a-f-]{16}/;

export const conversations = {
  title: () => "Conversations",
  load: (at) => get("page/conversations", { q: at.q, offset: at.offset }),
  draw: (data, at) => sheet("Conversations", "What was said, word for word. Everything else rests on this.",
    filters({ view: "conversations" }, "Filter", field("Title", input("q", at.q, { type: "search" }))),
    data.conversations.length ? h("ul.list", {}, data.conversations.map(({ name, title, summary, messages, at: last }) => h("li", {},
      h("a.statement", { href: address({ view: "conversation", name }), "data-step": true }, title),
      summary && h("p.gist", {}, summary),
      meta(counted(messages, "message"), ownDay(last), name !== title && !MADE_UP.test(name) && name)))) : empty("There are no conversations to show."),
    pager(data.has_more)),
};

export const conversation = {
  section: "conversations",
  title: (data, at) => data?.title ?? at.name,
  load: (at) => get("page/conversation", { name: at.name, offset: at.offset, turn: at.turn }),
  draw: (data, at) => sheet(data.title,
    `${counted(data.count, "message")}. Highlighted words are evidence for an atom. Choose a message to see what rests on it.`,
    h("div.actions", {}, linkButton({ view: "search", conversation: at.name }, "Search in it"),
      forgetButton("Forget conversation", { conversation: at.name })),
    h("ol.turns", {}, data.turns.map((turn) => {
      const view = turnView({ ...turn, is_quoted: turn.id === at.turn });
      view.toggleAttribute("data-reveal", turn.id === at.turn);
      return view;
    })),
    pager(data.has_more, data.offset)),
};
