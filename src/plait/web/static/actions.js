// Sends a run's forms as JSON.

import { ask, attempt } from "./api.js";
import { refresh } from "./live.js";

const dialog = document.querySelector("#confirm");

function confirmed(question, verb) {
  dialog.querySelector("#question").textContent = question;
  dialog.querySelector(".primary").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(Boolean(dialog.returnValue)), { once: true });
  });
}

function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  if (field.type !== "number" && !("number" in field.dataset)) return field.value;
  return field.value === "" ? null : Number(field.value);
}

function preview({ keep, rerun, run }) {
  const some = (ids) => ids.slice(0, 12).join(", ") + (ids.length > 12 ? ` and ${ids.length - 12} more` : "");
  const parts = { "Runs again, and is paid for again": rerun, "Runs for the first time": run, Kept: keep };
  const lines = Object.entries(parts).filter(([, ids]) => ids.length);
  return lines.map(([title, ids]) => `${title}: ${some(ids)}`).join("\n\n");
}

async function send(form, button) {
  const path = button.getAttribute("formaction") ?? form.getAttribute("action");
  const body = Object.fromEntries([...form.querySelectorAll("[name]")].map((field) => [field.name, valueOf(field)]));
  let question = form.dataset.confirm;
  if ("preview" in form.dataset) question = preview(await ask("POST", path, { ...body, dry_run: true }));
  if (question && !(await confirmed(question, button.textContent))) return;
  await ask("POST", path, body);
  await refresh();
}

document.querySelector("#page").addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  form.inert = true;
  await attempt(() => send(form, event.submitter));
  form.inert = false;
  if (document.activeElement === document.body) {
    (form.isConnected ? event.submitter : document.querySelector("#panel"))?.focus({ preventScroll: true });
  }
});
