// An OpenClaw plugin that talks to `pyramid serve`: memory before each turn, and the turn stored after it.

const TIMEOUT_MS = 5000;
const QUERY_CHARACTERS = 2000;

function block(text) {
  const inner = text.trim().replace(/<(?=\/?pyramid-memory)/g, "&lt;");
  return inner ? `<pyramid-memory>\n${inner}\n</pyramid-memory>` : undefined;
}

function textOf(content) {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.filter((part) => part.type === "text").map((part) => part.text).join("\n\n");
}

// Heartbeats, scheduled jobs and other agents also arrive as prompts. They are not the person speaking.
function isPerson(ctx) {
  return (ctx.trigger ?? "user") === "user" && (ctx.inputProvenance?.kind ?? "external_user") === "external_user";
}

export default {
  id: "pyramid",
  name: "Memory Pyramid",
  description: "Long-term memory that you can read, correct and audit.",
  register(api) {
    const { url = "http://127.0.0.1:7437", token = "", space, owners = [] } = api.pluginConfig ?? {};

    // Whoever else writes on a channel gets a memory of their own, and never sees the owner's.
    function spaceOf(ctx) {
      const sender = ctx.senderId && `${ctx.channel ?? ctx.messageProvider}-${ctx.senderId}`;
      if (!sender || owners.includes(sender)) return space;
      return sender.replace(/[^\w@+-]/g, (mark) => `.${mark.charCodeAt(0).toString(16)}`);
    }

    // A turn goes on without memory.
    async function call(route, ctx, body) {
      try {
        const response = await fetch(`${url.replace(/\/$/, "")}/v1/${route}`, {
          method: "POST",
          headers: { "content-type": "application/json", "x-pyramid-token": token },
          body: JSON.stringify({ ...body, space: spaceOf(ctx) }),
          signal: AbortSignal.timeout(TIMEOUT_MS),
        });
        const result = await response.json();
        if (!response.ok) throw new Error(result.error?.message);
        return result;
      } catch (error) {
        api.logger.warn(`Memory Pyramid did not answer /v1/${route}: ${error.message}`);
        return "";
      }
    }

    // The id makes a retried run store nothing twice.
    function store(ctx, role, text, id) {
      const conversation = `openclaw-${ctx.sessionId ?? ctx.sessionKey}`;
      return text.trim() && call("messages", ctx, { text, role, conversation, external_id: id && `${id}-${role}` });
    }

    api.on("before_prompt_build", async (event, ctx) => {
      const prompt = event.currentUserMessage ?? event.prompt;
      const [persona, context] = await Promise.all([
        call("context", ctx, {}),
        call("context", ctx, { query: prompt.slice(-QUERY_CHARACTERS) }),
      ]);
      if (isPerson(ctx)) await store(ctx, "user", prompt, event.currentUserMessageId ?? ctx.runId);
      const recalled = context.split("\n").filter((line) => !persona.includes(line));
      return { appendSystemContext: block(persona), prependContext: block(recalled.join("\n")) };
    });

    api.on("agent_end", async (event, ctx) => {
      const reply = event.messages.at(-1);
      if (event.success && isPerson(ctx) && reply?.role === "assistant") {
        await store(ctx, "assistant", textOf(reply.content), event.runId ?? ctx.runId);
      }
    });
  },
};
