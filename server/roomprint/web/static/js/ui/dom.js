// Describing elements, and bringing the document into line with a description. Elements are changed in
// place, so a page that refreshes each second keeps its focus, its scrolling and what is being typed.

const SVG = "http://www.w3.org/2000/svg";

export class Spec {
  /** @param {string} tag @param {Props} props @param {Child[]} children */
  constructor(tag, props, children) {
    this.tag = tag;
    this.props = props;
    this.children = children;
  }
}

/**
 * Describe an element, as in h("p.muted", {title}, "text").
 * @param {string} tag with any classes @param {...(Props | Child)} rest
 */
export function h(tag, ...rest) {
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  return new Spec(tag, /** @type {Props} */ (props), /** @type {Child[]} */ (rest));
}

/** @type {WeakMap<Node, Spec>} */
const described = new WeakMap();

/** Make these the element's children. @param {Element} parent @param {...Child} children */
export function render(parent, ...children) {
  const wanted = /** @type {unknown[]} */ (children).flat(Infinity);
  let node = parent.firstChild;
  for (const child of wanted) {
    const next = node?.nextSibling ?? null;
    const made = reconcile(parent, node, child);
    if (!node) parent.append(made);
    else if (made !== node) node.replaceWith(made);
    node = made === next ? made.nextSibling : next;
  }
  while (node) {
    const next = node.nextSibling;
    node.remove();
    node = next;
  }
}

/** @param {Element} parent @param {ChildNode | null} node @param {unknown} child @returns {Node} */
function reconcile(parent, node, child) {
  if (child instanceof Node) return child;
  if (child instanceof Spec) {
    const before = node && described.get(node);
    const reusable = before?.tag === child.tag && before.props.key === child.props.key;
    const element = reusable ? /** @type {HTMLElement} */ (node) : create(parent, child.tag);
    update(element, reusable ? before.props : {}, child);
    return element;
  }
  // Something left out still takes a place, so that its siblings keep theirs.
  const text = typeof child === "string" || typeof child === "number" ? String(child) : "";
  if (!(node instanceof Text)) return new Text(text);
  if (node.data !== text) node.data = text;
  return node;
}

/** @param {Element} parent @param {string} tag */
function create(parent, tag) {
  const [name, ...classes] = tag.split(".");
  const isDrawing = name === "svg" || parent.namespaceURI === SVG;
  const element = isDrawing ? document.createElementNS(SVG, name) : document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  return element;
}

/** @param {HTMLElement | SVGElement} element @param {Props} before @param {Spec} spec */
function update(element, before, spec) {
  const { props } = spec;
  described.set(element, spec);
  for (const name in { ...before, ...props }) {
    const value = props[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), dispatch);
    else if (name === "style") restyle(element, before.style, props.style);
    else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  render(element, spec.children);
  // With a handler, the description and not the last click says what these show.
  if (props.onchange && element instanceof HTMLSelectElement) element.value = String(props.value);
  if (props.onchange && element instanceof HTMLInputElement) element.checked = Boolean(props.checked);
}

/** @param {ElementCSSInlineStyle} element @param {Props["style"]} before @param {Props["style"]} after */
function restyle(element, before = {}, after = {}) {
  for (const name in { ...before, ...after }) {
    if (before[name] !== after[name]) element.style.setProperty(name, String(after[name] ?? ""));
  }
}

/** An element is busy until its handler's promise settles, so a double click acts once. @param {Event} event */
async function dispatch(event) {
  const element = /** @type {Element} */ (event.currentTarget);
  if (event.type === "submit") event.preventDefault();
  if (element.ariaBusy) return;
  const handler = described.get(element)?.props[`on${event.type}`];
  const result = typeof handler === "function" && handler(event);
  if (!(result instanceof Promise)) return;
  element.ariaBusy = "true";
  try {
    await result;
  } finally {
    element.ariaBusy = null;
  }
}
