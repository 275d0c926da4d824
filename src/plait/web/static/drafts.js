// Keeps each note in the browser's storage until it is sent. A note belongs to one asking.

const stored = (key) => JSON.parse(localStorage.getItem(`draft ${key}`)) ?? {};

export function forgetDraft(form) {
  const key = form.querySelector("[data-draft]")?.dataset.draft;
  if (key) localStorage.removeItem(`draft ${key}`);
}

document.addEventListener("input", ({ target }) => {
  const { draft, asking } = target.dataset;
  if (draft) localStorage.setItem(`draft ${draft}`, JSON.stringify({ ...stored(draft), [asking]: target.value }));
});

document.addEventListener("shown", () => {
  const open = new Map();
  for (const box of document.querySelectorAll("[data-draft]")) {
    open.set(box.dataset.draft, box.dataset.asking);
    if (!box.value) box.value = stored(box.dataset.draft)[box.dataset.asking] ?? "";
  }
  // The question may have been settled elsewhere, or asked anew, while the note was being typed.
  for (const place of document.querySelectorAll("[data-unsent]")) {
    const key = place.dataset.unsent;
    const notes = Object.entries(stored(key)).filter(([asking, text]) => text && asking !== open.get(key));
    place.textContent = `You typed this earlier, and did not send it:\n${notes.map(([, text]) => text).join("\n")}`;
    place.hidden = !notes.length;
  }
});
