// Keeps the page current, and moves between its views without loading it again.

import { morph } from "./morph.js";
import { fillTimes } from "./times.js";

const page = document.querySelector("#page");
const link = document.querySelector("#link");
let timer;
let underway;
let shownAt = location.search;

export async function refresh({ whole = false } = {}) {
  clearTimeout(timer);
  underway?.abort();
  const own = (underway = new AbortController());
  const [wanted, began] = [location.search, performance.now()];
  const headers = { Accept: "text/html" };
  if (wanted === shownAt && !whole) headers["If-None-Match"] = page.dataset.version;
  try {
    const response = await fetch(location.pathname + wanted, { headers, signal: own.signal });
    const text = await response.text();
    if (response.status !== 304) show(text);
    shownAt = wanted;
    link.textContent = "";
  } catch (error) {
    if (own.signal.aborted) return;
    if (!(error instanceof TypeError)) throw error;
    link.textContent = "Not connected: this may be out of date";
  }
  fillTimes(page);
  // A large page is asked for less often, so that it keeps neither side busy.
  const pause = Math.max(document.hidden || link.textContent ? 3000 : 700, 3 * (performance.now() - began));
  timer = setTimeout(refresh, Math.min(pause, 10000));
}

function show(text) {
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const content = fresh.querySelector("#page");
  if (!content) throw new TypeError("something else answers at this port");
  fillTimes(content);
  document.dispatchEvent(new Event("showing"));
  morph(page, content);
  document.title = fresh.title;
  document.dispatchEvent(new Event("shown"));
}

async function follow(event) {
  const anchor = event.target.closest("a[href^='?']");
  if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const before = new URLSearchParams(location.search);
  history.pushState(null, "", anchor.getAttribute("href"));
  const around = anchor.closest("[tabindex]");
  await refresh();
  // The link may have gone with the view that it was in.
  if (document.activeElement === document.body) {
    const again = anchor.closest("#views") && document.querySelector("#views [aria-current=page]");
    (again || (around.isConnected ? around : page)).focus({ preventScroll: true });
  }
  const now = new URLSearchParams(location.search);
  const differs = (name) => now.get(name) !== before.get(name);
  const panel = document.querySelector("#panel");
  if (panel && differs("node")) {
    panel.scrollTo(0, 0);
    panel.scrollIntoView({ block: "nearest" });
  } else if (!panel && ["view", "node", "of"].some(differs)) {
    window.scrollTo(0, 0);
  } else if (differs("page")) {
    (document.querySelector(".view .body") ?? window).scrollTo(0, 0);
  }
}

// Until a node is chosen the panel follows the run. Once it asks for a decision, it stays.
function keepPanel() {
  const node = page.querySelector("#panel .decision [name=node]")?.value;
  const address = new URL(location);
  if (!node || address.searchParams.has("node")) return;
  address.searchParams.set("node", node);
  history.replaceState(null, "", address);
}

function search({ target }) {
  if (!target.dataset.query) return;
  const address = new URL(location);
  address.searchParams.delete("page");
  if (target.value) address.searchParams.set(target.dataset.query, target.value);
  else address.searchParams.delete(target.dataset.query);
  history.replaceState(null, "", address);
  underway?.abort();
  clearTimeout(timer);
  timer = setTimeout(refresh, 120);
}

export function start() {
  document.addEventListener("shown", keepPanel);
  fillTimes(page);
  document.dispatchEvent(new CustomEvent("shown", { detail: { isFirst: true } }));
  if (!page.dataset.version) return;
  document.addEventListener("click", follow);
  document.addEventListener("input", search);
  document.addEventListener("visibilitychange", refresh);
  window.addEventListener("popstate", refresh);
  timer = setTimeout(refresh, 700);
}
