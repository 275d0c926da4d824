// The settings section and the dock line in DSH's web page.
window.__ModuleLoader__.load({
  id: "dsh-plait",
  factory(require) {
    const { createElement: h, useState, useSyncExternalStore } = require("react");

    const API = "/skill-injector/api";
    const POLL_MS = 5000;
    const MOST_PINS = 16;
    const MODES = {
      "each-prompt": "In every request, as the skill is now",
      "start-only": "Once in each session",
    };
    const faint = { color: "var(--dsw-alias-label-tertiary, gray)", fontSize: 12 };
    const alarm = { color: "var(--dsw-alias-state-error-primary, crimson)" };
    const border = "1px solid var(--dsw-alias-border-l2, #8884)";
    const row = { display: "flex", gap: 8, alignItems: "baseline", padding: "4px 0" };

    // Both views share one state and one poll.
    const listeners = new Set();
    let state = { snapshot: null, error: "" };
    let newest = 0;
    let saves = 0;
    let timer;

    async function send(path, options) {
      const response = await fetch(path, { cache: "no-store", ...options });
      const body = await response.json();
      if (!body.ok) throw new Error(body.error);
      return body;
    }

    function publish(ticket, change) {
      if (ticket !== newest) return; // A later request has overtaken this one.
      state = { ...state, ...change };
      listeners.forEach((listener) => listener());
    }

    async function refresh() {
      if (saves) return;
      const ticket = ++newest;
      try {
        publish(ticket, { snapshot: await send(API), error: "" });
      } catch (error) {
        publish(ticket, { error: error.message });
      }
    }

    async function save({ mode, selected, suggest }) {
      const ticket = ++newest;
      const body = JSON.stringify({ mode, selected, suggest });
      const headers = { "content-type": "application/json" };
      saves++;
      try {
        const snapshot = await send(`${API}/config`, { method: "PUT", headers, body });
        publish(ticket, { snapshot, error: "" });
      } finally {
        saves--;
      }
    }

    function subscribe(listener) {
      if (listeners.size === 0) timer = setInterval(refresh, POLL_MS);
      listeners.add(listener);
      refresh();
      return () => {
        listeners.delete(listener);
        if (listeners.size === 0) clearInterval(timer);
      };
    }

    const useShared = () => useSyncExternalStore(subscribe, () => state);
    const without = (names, name) => names.filter((other) => other !== name);

    function Button({ label, name, ...props }) {
      const look = { border, borderRadius: 8, padding: "4px 12px", background: "none" };
      const style = { ...look, font: "inherit", color: "inherit", opacity: props.disabled ? 0.5 : 1 };
      return h("button", { type: "button", style, "aria-label": name, ...props }, label);
    }

    function Choice({ label, about, ...input }) {
      const text = h("span", null, label, about && h("div", { style: faint }, about));
      return h("label", { style: row }, h("input", input), text);
    }

    function Group({ title, children }) {
      const legend = h("legend", { style: { fontWeight: 600, padding: 0 } }, title);
      const style = { border: 0, padding: 0, margin: "16px 0", minWidth: 0 };
      return h("fieldset", { style }, legend, children);
    }

    function Unresolved({ name, state, reason, cached, onRemove }) {
      const isWaiting = state === "no-scope"; // Every pin is, until a session opens.
      const otherwise = isWaiting ? "It is looked for when a session opens." : "It is left out.";
      const served = cached ? "Its last good copy is in use." : otherwise;
      const about = h("div", { style: faint }, `${served} Cause: ${reason}`);
      const badge = h("span", { style: isWaiting ? undefined : alarm }, state);
      return h(
        "div",
        { style: { ...row, alignItems: "center" } },
        h("span", { style: { flex: 1 } }, `${name}: `, badge, about),
        h(Button, { label: "Retry", name: `Retry ${name}`, onClick: refresh }),
        onRemove && h(Button, { label: "Remove", name: `Remove ${name}`, onClick: onRemove }),
      );
    }

    function Skills({ snapshot, selected, onChange }) {
      const described = new Map(snapshot.available.map((s) => [s.name, s.description]));
      const names = [...new Set([...snapshot.selected, ...described.keys()])].sort();
      const boxes = names.map((name) => {
        const checked = selected.includes(name);
        return h(Choice, {
          key: name,
          type: "checkbox",
          label: name,
          about: described.get(name),
          checked,
          disabled: !checked && selected.length >= MOST_PINS,
          onChange: () => onChange(checked ? without(selected, name) : [...selected, name]),
        });
      });
      const none = snapshot.canRemove ? "DSH has no skills here." : "Open a session to see its skills.";
      return h(
        Group,
        { title: `Skills (${selected.length} of at most ${MOST_PINS})` },
        h("div", { style: { maxHeight: 280, overflowY: "auto" } }, boxes),
        described.size === 0 && h("div", { style: faint }, none),
      );
    }

    function Settings() {
      const { snapshot, error } = useShared();
      const [edits, setEdits] = useState({}); // Apart from the snapshot, so a poll undoes none.
      const [failure, setFailure] = useState("");
      const problem = (failure || error) && h("p", { role: "alert", style: alarm }, failure || error);
      if (!snapshot) return problem || h("p", { style: faint }, "Loading…");
      const draft = { ...snapshot, ...edits };
      const edit = (change) => setEdits({ ...edits, ...change });

      function store(config, laterEdits) {
        setFailure("");
        save(config).then(
          () => setEdits(laterEdits),
          (error) => setFailure(`Not saved: ${error.message}`),
        );
      }

      const remove = (name) => () =>
        store({ ...snapshot, selected: without(snapshot.selected, name) }, (now) =>
          now.selected ? { ...now, selected: without(now.selected, name) } : now,
        );
      const unresolved = snapshot.unresolved.map((pin) =>
        h(Unresolved, { key: pin.name, ...pin, onRemove: snapshot.canRemove && remove(pin.name) }),
      );
      const modes = Object.entries(MODES).map(([mode, about]) => {
        const input = { type: "radio", name: "plait-mode", checked: draft.mode === mode };
        return h(Choice, { key: mode, label: mode, about, ...input, onChange: () => edit({ mode }) });
      });
      const isEach = snapshot.mode === "each-prompt";
      const isServed = (name) => !snapshot.unresolved.some((pin) => pin.name === name && !pin.cached);
      const active = isEach ? snapshot.selected.filter(isServed) : snapshot.injected;
      return h(
        "section",
        { style: { fontSize: 14 } },
        h("h2", { style: { fontSize: 16, margin: 0 } }, "Pinned skills"),
        h("div", { style: faint }, `Active in this session: ${active.join(", ") || "none"}`),
        unresolved.length > 0 && h(Group, { title: "Unresolved" }, unresolved),
        h(Skills, { snapshot, selected: draft.selected, onChange: (selected) => edit({ selected }) }),
        h(Group, { title: "Mode" }, modes),
        h(
          Group,
          { title: "Suggestions" },
          h(Choice, {
            type: "checkbox",
            label: "Add a skill when a prompt clearly calls for it",
            checked: draft.suggest,
            onChange: () => edit({ suggest: !draft.suggest }),
          }),
        ),
        problem,
        h(Button, {
          label: "Save",
          disabled: Object.keys(edits).length === 0,
          onClick: () => store(draft, (now) => (now === edits ? {} : now)),
        }),
      );
    }

    function Dock() {
      const { snapshot, error } = useShared();
      if (!snapshot && !error) return null;
      const parts = error
        ? ["Plait is not answering"]
        : [snapshot.selected.join(", ") || "none", snapshot.mode];
      if (!error && snapshot.missing.length) parts.push(`${snapshot.missing.length} unresolved`);
      const style = { ...faint, textAlign: "center" };
      return h("div", { style, title: error || undefined }, `Skills: ${parts.join(" · ")}`);
    }

    return {
      inject: ["slots"],
      apply(ctx) {
        for (const [name, order, view] of [
          ["settings.section", 60, Settings],
          ["conversation.composer.dock", 10, Dock],
        ]) {
          const entry = { name, id: "plait", order, label: "Pinned skills" };
          ctx.slots.inject(name, () => ctx.slots.register(entry, view));
        }
      },
    };
  },
});
