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
  await refresh();
  const now = new URLSearchParams(location.search);
  if (now.get("node") !== before.get("node")) {
    const panel = document.querySelector("#panel");
    panel?.scrollTo(0, 0);
    panel?.scrollIntoView({ block: "nearest" });
  } else if (now.get("page") !== before.get("page")) {
    (document.querySelector(".view .body") ?? window).scrollTo(0, 0);
  }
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
  fillTimes(page);
  document.dispatchEvent(new Event("shown"));
  if (!page.dataset.version) return;
  document.addEventListener("click", follow);
  document.addEventListener("input", search);
  document.addEventListener("visibilitychange", refresh);
  window.addEventListener("popstate", refresh);
  timer = setTimeout(refresh, 700);
}
