// Acting on the server. That takes the token, which only this origin's storage holds.

const address = new URL(location);
if (address.searchParams.has("token")) {
  // A locked page has no version, and its token must not replace a good one.
  if (document.querySelector("#page").dataset.version) {
    localStorage.setItem("token", address.searchParams.get("token"));
  }
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

export async function ask(method, path, body) {
  const headers = { "X-OMG-Token": localStorage.getItem("token") ?? "" };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("Plait did not answer. Is its server still running?");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? response.statusText);
  return answer;
}

const toast = document.querySelector("#toast");
toast.addEventListener("click", () => (toast.hidden = true));
document.addEventListener("keydown", ({ key }) => key === "Escape" && (toast.hidden = true));

export function tell(message, isFault = false) {
  toast.textContent = message;
  toast.classList.toggle("fault", isFault);
  toast.hidden = false;
}

// Runs an action, and says why if it fails.
export async function attempt(action) {
  toast.hidden = true;
  try {
    await action();
  } catch (error) {
    tell(error.message, true);
  }
}
