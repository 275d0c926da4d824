// Hands DSH's live skill catalogue to Plait, and adds to each request what Plait answers.
import { randomUUID } from "node:crypto";
import { Plait } from "./plait.js";
import { routes } from "./routes.js";

export const name = "plait";

const SECTION = "plait:pinned-skills";
const VARIABLE = "plait_pinned_skills";

export function apply(ctx, config) {
  if (process.env.PLAIT_JOB) return;
  const plait = new Plait(ctx, config?.argv ?? ["plait", "hook", "dsh"]);
  const agents = new Set(); // The live ones, the latest to act last.

  function touch(agent) {
    agents.delete(agent);
    agents.add(agent);
  }

  async function orNothing(work) {
    try {
      return await work();
    } catch (error) {
      ctx.logger?.warn(`plait: no skills were added: ${error.message}`);
    }
  }

  ctx.on("agent/created", ({ agent }) => touch(agent));
  ctx.on("agent/disposed", ({ agent }) => void agents.delete(agent));

  ctx.on("system-prompt/assemble", async (_, { agent }, next) => {
    const assembly = await next();
    if (!agent || assembly.sections.some((section) => section.name === SECTION)) return assembly;
    if (agents.has(agent)) touch(agent);
    const reply = await orNothing(() => plait.refresh("section", agent));
    if (!reply?.text) return assembly;
    // DSH expands braces in a section but not in a variable's value, so none needs escaping.
    return {
      ...assembly,
      variables: { ...assembly.variables, [VARIABLE]: reply.text },
      sections: [...assembly.sections, { name: SECTION, text: `{{${VARIABLE}}}` }],
    };
  });

  async function addMessages({ agent }, next) {
    const decision = await next();
    if (decision.kind === "reject" || decision.messages.length === 0) return decision;
    const reply = await orNothing(() =>
      plait.ask("messages", agent, {
        prompt: promptIn(decision.messages),
        history: invokedIn([...historyOf(agent.session), ...decision.messages]),
      }),
    );
    return { ...decision, messages: [...decision.messages, ...(reply?.messages ?? []).map(message)] };
  }
  // Outermost, so that it sees a skill that the user invokes in this very step.
  ctx.on("agent/pre-step", addMessages, { prepend: true });

  ctx.inject(["webServer"], (web) => {
    for (const route of routes(plait, () => [...agents].at(-1))) {
      web.effect(() => web.webServer.register(route));
    }
  });
}

function historyOf(session) {
  const events = session.surface.nodes.map((at) => session.eventAt?.(at) ?? session.events?.[at]);
  return events.filter((event) => event?.type === "user/message").map((event) => event.data);
}

function invokedIn(messages) {
  const sources = messages.map((message) => message?.source);
  return sources.filter((source) => source?.kind === "skill-invocation").map(({ name }) => name);
}

function promptIn(messages) {
  const typed = messages.filter((message) => message.source?.kind === "user");
  return typed.flatMap(({ content }) => content.map((block) => block.text ?? "")).join("\n");
}

function message({ name, text }) {
  const source = name
    ? { kind: "skill-invocation", name, form: "instructions" }
    : { kind: "plait", form: "notice", summary: "Plait pointed to a skill" };
  return { id: randomUUID(), role: "user", content: [{ type: "text", text }], source };
}
