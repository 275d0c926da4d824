// Pan and zoom for the graph. It fits itself to its box until a person moves it.

const MARGIN = 24;
const READABLE = 0.55;
const MOVES = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
const view = { x: 0, y: 0, scale: 1, isMoved: false };
const pointers = new Map();
let dragged = 0;

const canvas = () => document.querySelector("#canvas");
const isOnCanvas = (event) => event.target.closest?.("#canvas");

function place(changes) {
  Object.assign(view, changes);
  const transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
  document.querySelector("#drawing").style.transform = transform;
}

const move = (dx, dy) => place({ x: view.x + dx, y: view.y + dy, isMoved: true });

function zoom(factor, x, y) {
  const box = canvas().getBoundingClientRect();
  const [left, top] = x === undefined ? [box.width / 2, box.height / 2] : [x - box.left, y - box.top];
  const scale = Math.min(2.5, Math.max(0.005, view.scale * factor));
  const ratio = scale / view.scale;
  place({ scale, x: left - (left - view.x) * ratio, y: top - (top - view.y) * ratio, isMoved: true });
}

function fit(least) {
  const box = canvas().getBoundingClientRect();
  const [width, height] = [Number(canvas().dataset.width), Number(canvas().dataset.height)];
  const fitting = Math.min(1.1, (box.width - 2 * MARGIN) / width, (box.height - 2 * MARGIN) / height);
  const scale = Math.max(least, fitting);
  const y = least ? MARGIN : (box.height - height * scale) / 2;
  place({ scale, x: (box.width - width * scale) / 2, y, isMoved: !least });
}

function reveal(tile) {
  const [box, found] = [canvas().getBoundingClientRect(), tile.getBoundingClientRect()];
  const shift = (low, high, from, to) => (low < from || high > to ? (from + to - low - high) / 2 : 0);
  const x = view.x + shift(found.left, found.right, box.left, box.right);
  place({ x, y: view.y + shift(found.top, found.bottom, box.top, box.bottom) });
}

function settle() {
  if (!canvas()) return;
  if (view.isMoved) return place({});
  fit(READABLE);
  const current = canvas().querySelector("[aria-current=true]");
  if (current) reveal(current);
}

function press(key) {
  if (key in MOVES) move(...MOVES[key]);
  else if (key === "0") fit(0);
  else if ("+=-".includes(key)) zoom(key === "-" ? 0.8 : 1.25);
  else return false;
  return true;
}

document.addEventListener("shown", settle);
window.addEventListener("resize", settle);

document.addEventListener("keydown", (event) => {
  if (isOnCanvas(event) && !event.ctrlKey && !event.metaKey && press(event.key)) event.preventDefault();
});

document.addEventListener("focusin", (event) => {
  if (isOnCanvas(event) && event.target.matches("a:focus-visible")) reveal(event.target);
});

document.addEventListener(
  "click",
  (event) => {
    if (event.target.dataset.zoom) press(event.target.dataset.zoom);
    if (!isOnCanvas(event)) return;
    if (event.detail && dragged > 4) event.preventDefault();
    else if (event.target.closest("a:not(.flip)")) view.isMoved = true;
  },
  { capture: true },
);

document.addEventListener(
  "wheel",
  (event) => {
    if (!isOnCanvas(event)) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-event.deltaY / 200), event.clientX, event.clientY);
    else move(-event.deltaX, -event.deltaY);
  },
  { passive: false },
);

document.addEventListener("pointerdown", (event) => {
  if (!isOnCanvas(event) || event.button) return;
  pointers.set(event.pointerId, event);
  dragged = 0;
});

document.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  pointers.set(event.pointerId, event);
  const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
  dragged += Math.hypot(dx, dy);
  const other = [...pointers.values()].find((pointer) => pointer !== event);
  if (!other) return move(dx, dy);
  const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
  zoom(apart(event) / apart(last), other.clientX, other.clientY);
});

for (const type of ["pointerup", "pointercancel"]) {
  document.addEventListener(type, (event) => pointers.delete(event.pointerId));
}
document.addEventListener("dragstart", (event) => isOnCanvas(event) && event.preventDefault());
