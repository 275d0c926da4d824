// Makes an element the same as another, and keeps what a person has done to it: focus,
// scrolling, a selection, typed text, opened details.

const OWN_ATTRIBUTES = new Set(["open", "style", "inert", "aria-disabled"]);

export function morph(old, fresh) {
  if (old.matches?.("[data-setting]")) old.checked = fresh.hasAttribute("checked");
  if (old.matches?.("[data-query]") && old !== document.activeElement) old.value = fresh.value;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !OWN_ATTRIBUTES.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !OWN_ATTRIBUTES.has(name)) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

// Text counts as part of the element after it, or a new element would move all that follow it.
function keyOf(node) {
  if (node.nodeType === Node.ELEMENT_NODE) return `${node.nodeName} ${node.getAttribute("id") ?? ""}`;
  return `${node.nodeName} before ${node.nextElementSibling ? keyOf(node.nextElementSibling) : ""}`;
}

function morphChildren(parent, fresh) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), keyOf);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.pop(), child]);
  const focused = document.activeElement;
  for (const unused of [...spare.values()].flat()) unused.remove();
  let place = parent.firstChild;
  for (const [old, child] of pairs) {
    if (old) morph(old, child);
    const node = old ?? child;
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
  // An element that is moved loses the focus.
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}
