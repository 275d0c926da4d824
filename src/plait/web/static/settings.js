// The injector's settings. Each change is made to what is stored now, one at a time.

import { ask, attempt } from "./api.js";
import { refresh } from "./live.js";

const ROUTE = "/skill-injector/api";
let queue = Promise.resolve();

function change(edit) {
  const save = async () => {
    const { mode, selected, suggest } = await ask("GET", ROUTE);
    if (edit) await ask("PUT", `${ROUTE}/config`, { mode, selected, suggest, ...edit(selected) });
  };
  queue = queue.then(async () => {
    await attempt(save);
    await refresh({ whole: true });
    // If the server is gone, they go back to what it last said.
    for (const input of document.querySelectorAll("[data-setting]")) input.checked = input.defaultChecked;
  });
}

document.addEventListener("click", ({ target }) => {
  const { pin, unpin, retry } = target.dataset;
  if (pin) change((selected) => ({ selected: [...selected, pin] }));
  if (unpin) change((selected) => ({ selected: selected.filter((name) => name !== unpin) }));
  if (retry !== undefined) change();
});

document.addEventListener("change", ({ target }) => {
  const value = target.type === "checkbox" ? target.checked : target.value;
  if ("setting" in target.dataset) change(() => ({ [target.name]: value }));
});
