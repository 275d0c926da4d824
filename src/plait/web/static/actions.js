// Sends a run's forms as JSON.

import { ask, attempt, tell } from "./api.js";
import { forgetDraft } from "./drafts.js";
import { refresh } from "./live.js";
import { treesRead } from "./reading.js";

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
  if ("json" in field.dataset) return JSON.parse(field.value);
  return field.type === "number" ? field.valueAsNumber : field.value;
}

const some = (ids) => ids.slice(0, 12).join(", ") + (ids.length > 12 ? ` and ${ids.length - 12} more` : "");
const files = (changes) => `${changes.length} file${changes.length === 1 ? "" : "s"}`;

// Each gives the question to ask, from the answer to a dry run.
const PREVIEWS = {
  rerun({ keep, rerun, run }) {
    const parts = { "Runs again, and is paid for again": rerun, "Runs for the first time": run, Kept: keep };
    return Object.entries(parts).flatMap(([title, ids]) => (ids.length ? `${title}: ${some(ids)}` : []));
  },
  apply({ repository, changes, warnings }) {
    const paths = some(changes.map(({ path }) => path));
    return [`Change ${files(changes)} in ${repository}?\n${paths}`, ...warnings.map((text) => `Warning: ${text}`)];
  },
};

async function send(form, button) {
  const path = button.getAttribute("formaction") ?? form.getAttribute("action");
  const fields = [...form.querySelectorAll("[name]")].map((field) => [field.name, valueOf(field)]);
  const body = { ...Object.fromEntries(fields), ...treesRead(form) };
  let question = form.dataset.confirm;
  if (form.dataset.preview) {
    const plan = await ask("POST", path, { ...body, dry_run: true });
    question = PREVIEWS[form.dataset.preview](plan).join("\n\n");
    body.trees = plan.trees;
  }
  if (question && !(await confirmed(question, button.textContent))) return;
  const { changes, repository, notes } = await ask("POST", path, body);
  forgetDraft(form);
  if (changes?.length) tell(`Changed ${files(changes)} in ${repository}. Nothing is committed.`);
  else if (changes) tell(`${repository} has all of it already.`);
  else if (notes) tell(notes.join("\n"));
}

document.querySelector("#page").addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  form.inert = true;
  await attempt(() => send(form, event.submitter));
  await refresh({ whole: true });
  form.inert = false;
  if (document.activeElement === document.body) {
    (form.isConnected ? event.submitter : document.querySelector("#panel, #whole .body"))?.focus({ preventScroll: true });
  }
});
