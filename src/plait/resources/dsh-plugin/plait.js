// Calls `plait hook dsh`. Every rule and all stored state are on that side.
import { spawn } from "node:child_process";

const TIMEOUT_MS = 5000;
const CATALOG_TIMEOUT_MS = 3000;
const MOST_TRIES = 3;

export class Plait {
  #ctx;
  #argv;
  #selected = [];
  #shared = new Map();
  #queues = new Map();

  constructor(ctx, argv) {
    this.#ctx = ctx;
    this.#argv = argv;
    ctx.on("skills/change", () => this.#shared.clear());
  }

  /** Equal refreshes share the pass that is under way, unless something changed since it began. */
  refresh(action, agent) {
    const key = `${action} ${agent?.id}`;
    if (!this.#shared.has(key)) {
      const pass = this.ask(action, agent).finally(() => {
        if (this.#shared.get(key) === pass) this.#shared.delete(key);
      });
      this.#shared.set(key, pass);
    }
    return this.#shared.get(key);
  }

  /** One agent's passes run in order, so an older catalogue never overwrites a newer one. */
  ask(action, agent, more = {}) {
    const run = () => this.#pass(action, agent, more);
    const pass = (this.#queues.get(agent) ?? Promise.resolve()).then(run, run).finally(() => {
      if (this.#queues.get(agent) === pass) this.#queues.delete(agent);
    });
    this.#queues.set(agent, pass);
    return pass;
  }

  async save(body) {
    const reply = await this.#call({ action: "save", body });
    this.#shared.clear();
    return reply;
  }

  async #pass(action, agent, more) {
    const cwd = agent?.session.header.cwd;
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const catalog = agent && (await this.#catalog({ scope: agent, cwd }));
      const reply = await this.#call({ action, session_id: agent?.id, cwd, catalog, ...more });
      if (!reply.again) return reply;
    }
    throw new Error("the pinned skills keep changing");
  }

  async #catalog(lookup) {
    const catalog = { asked: this.#selected, available: [], loaded: {}, failed: {}, gap: "" };
    const skills = this.#ctx.get("skills");
    let listed;
    try {
      const snapshot = await inTime(skills.snapshot(lookup));
      listed = snapshot.skills;
      if (!snapshot.complete) catalog.gap = "a skill provider has not finished its listing";
    } catch (error) {
      return { ...catalog, gap: `DSH could not list its skills: ${error.message}` };
    }
    const invocable = listed.filter((skill) => skill.invocation?.modelInvocable !== false);
    catalog.available = invocable.map(({ name, description }) => [name, description]);
    const wanted = listed.filter(({ name }) => catalog.asked.includes(name));
    await Promise.all(
      wanted.map(async ({ name }) => {
        try {
          const skill = await inTime(skills.get(name, lookup));
          if (!skill?.content) throw new Error("its provider gave no text");
          const base = skill.resourceBase ?? {};
          const place = base.path ?? base.url ?? base.description ?? `provider ${skill.provider}`;
          catalog.loaded[name] = [skill.content, place];
        } catch (error) {
          catalog.failed[name] = String(error?.message ?? error);
        }
      }),
    );
    return catalog;
  }

  async #call(request) {
    const [program, ...words] = this.#argv;
    const child = spawn(program, words, { timeout: TIMEOUT_MS, killSignal: "SIGKILL" });
    const said = { stdout: "", stderr: "" };
    await new Promise((resolve, reject) => {
      child.on("error", reject).on("close", resolve);
      for (const stream of ["stdout", "stderr"]) {
        child[stream].setEncoding("utf8").on("data", (text) => (said[stream] += text));
      }
      child.stdin.on("error", () => {}).end(JSON.stringify(request));
    });
    if (!said.stdout) throw new Error(said.stderr.trim().split("\n").at(-1) || "Plait gave no answer");
    const reply = JSON.parse(said.stdout);
    this.#selected = reply.selected;
    return reply;
  }
}

function inTime(promise) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error("no answer in time")), CATALOG_TIMEOUT_MS);
  });
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}
