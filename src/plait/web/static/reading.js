// Remembers which files a review showed when it was opened. A decision is about those, until the
// person says that they have read what has changed since.

const read = new Map();

function filesShown() {
  const links = [...document.querySelectorAll("#files [data-blob]")];
  return new Map(links.map((link) => [`${link.hash} ${link.dataset.blob}`, link.firstChild.textContent]));
}

export const treesRead = (form) => (form.dataset.trees ? { trees: JSON.parse(read.get(form.id).trees) } : {});

function compare({ isRead = false } = {}) {
  const form = document.querySelector("[data-trees]");
  if (!form) return;
  const [now, before] = [{ trees: form.dataset.trees, files: filesShown() }, read.get(form.id)];
  const notice = form.querySelector("#moved");
  notice.hidden = isRead || !before || before.trees === now.trees;
  if (notice.hidden) return void read.set(form.id, now);
  const only = (these, those) => [...these].filter(([key]) => !those.has(key)).map(([, path]) => path);
  const paths = [...new Set([...only(now.files, before.files), ...only(before.files, now.files)])];
  const more = paths.length > 5 ? ` and ${paths.length - 5} more` : "";
  notice.firstChild.textContent = `Files changed while you were reading: ${paths.slice(0, 5).join(", ")}${more}.`;
}

document.addEventListener("shown", () => compare());
document.addEventListener("click", ({ target }) => {
  if (!("reread" in target.dataset)) return;
  compare({ isRead: true });
  target.form.querySelector("textarea, .primary").focus();
});
