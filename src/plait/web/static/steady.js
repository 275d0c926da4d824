// Keeps an update from taking away what a person is pointing at, or following.

const SETTLE_MILLISECONDS = 900;
const page = document.querySelector("#page");
const settling = new WeakMap();
let places = new Map();
let tails = new Map();

const buttons = () => [...page.querySelectorAll("form button, [data-pin], [data-unpin]")];
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 24;

// A button that has just appeared or moved takes no click, which was meant for what was there.
function settle(button) {
  button.ariaDisabled = "true";
  clearTimeout(settling.get(button));
  settling.set(button, setTimeout(() => (button.ariaDisabled = null), SETTLE_MILLISECONDS));
}

document.addEventListener("showing", () => {
  places = new Map(buttons().map((button) => [button, button.getBoundingClientRect()]));
  tails = new Map([...page.querySelectorAll("[data-tail]")].map((box) => [box, isAtEnd(box)]));
  const panel = page.querySelector("#panel:has(#actions, [data-tail])");
  if (panel?.scrollTop && isAtEnd(panel)) tails.set(panel, true);
});

document.addEventListener("shown", ({ detail }) => {
  for (const box of new Set([...tails.keys(), ...page.querySelectorAll("[data-tail]")])) {
    if (tails.get(box) ?? true) box.scrollTop = box.scrollHeight;
  }
  if (detail?.isFirst) return;
  const hasMoved = (before, now) => !before || Math.hypot(now.x - before.x, now.y - before.y) > 8;
  buttons().filter((button) => hasMoved(places.get(button), button.getBoundingClientRect())).forEach(settle);
});

document.addEventListener(
  "click",
  (event) => {
    // The keyboard's click, which has no count, goes to the button that has the focus.
    if (!event.detail || !event.target.closest("[aria-disabled]")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
