// Changing the page in place. What stays the same is not touched, so the focus, selected text and scrolling stay too.

/** @type {WeakMap<Element, Record<string, (event: any) => void>>} */
const listeners = new WeakMap();
/** The fields that hold something which the user entered, and which has not been sent yet. */
const edited = new WeakSet();

addEventListener("input", ({ target }) => target && edited.add(target), true);

/** Let the next redraw put the true value into a field. @param {EventTarget} field */
export const settle = (field) => edited.delete(field);

/** @param {Event} event */
const dispatch = (event) => listeners.get(/** @type {Element} */ (event.currentTarget))?.[event.type]?.(event);

/**
 * Set all of an element's listeners. A redraw replaces them, so they always belong to what is shown.
 * @type {(element: Element, byEvent: Record<string, (event: any) => void>) => void}
 */
export const listen = (element, byEvent) => {
  listeners.set(element, byEvent);
  for (const name of Object.keys(byEvent)) element.addEventListener(name, dispatch);
};

/** Nodes of one kind stand in for each other, in order. An id or a `data-key` makes a kind of one. @param {Node} node */
const kindOf = (node) => {
  if (!(node instanceof Element)) return node.nodeName;
  return [node.nodeName, node.id, node.getAttribute("data-key"), node.classList[0]].join(" ");
};

/** @type {(old: Element, fresh: Element) => void} */
const copyAttributes = (old, fresh) => {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // the user folds and unfolds
    if (value === null) old.removeAttribute(name);
    // The page's security policy refuses a style that is set as an attribute.
    else if (name === "style") /** @type {HTMLElement} */ (old).style.cssText = value;
    else old.setAttribute(name, value);
  }
};

/** @type {(old: any, fresh: any) => void} */
const update = (old, fresh) => {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  const { value, checked } = fresh;
  copyAttributes(old, fresh);
  listen(old, listeners.get(fresh) ?? {});
  redraw(old, [...fresh.childNodes]);
  if (!(old instanceof HTMLInputElement || old instanceof HTMLSelectElement) || edited.has(old)) return;
  if (old.value !== value) old.value = value;
  if (old instanceof HTMLInputElement) old.checked = checked;
};

/**
 * A node that is moved loses its focus and selection. So the one in use stays, and the others go around it.
 * @type {(holder: Element, nodes: ChildNode[]) => void}
 */
const arrange = (holder, nodes) => {
  const selection = getSelection();
  const inUse = selection && !selection.isCollapsed ? selection.anchorNode : document.activeElement;
  const fixed = nodes.find((node) => node.parentNode === holder && node.contains(inUse));
  const at = fixed ? nodes.indexOf(fixed) : -1;
  for (let before = at - 1; before >= 0; before--) {
    if (nodes[before].nextSibling !== nodes[before + 1]) holder.insertBefore(nodes[before], nodes[before + 1]);
  }
  for (let after = at + 1; after < nodes.length; after++) {
    const there = after === 0 ? holder.firstChild : nodes[after - 1].nextSibling;
    if (there !== nodes[after]) holder.insertBefore(nodes[after], there);
  }
};

/**
 * Make an element's content equal to some fresh nodes.
 * @type {(holder: Element, fresh: ChildNode[]) => void}
 */
export const redraw = (holder, fresh) => {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of holder.childNodes) {
    if (spare.has(kindOf(node))) spare.get(kindOf(node))?.push(node);
    else spare.set(kindOf(node), [node]);
  }
  const nodes = fresh.map((node) => {
    const old = spare.get(kindOf(node))?.shift();
    if (old) update(old, node);
    return old ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  arrange(holder, nodes);
};
