// Views build fresh elements, and `patch` makes the page equal to them. Strings only ever become
// text nodes, so nothing from a ticket or a transcript can turn into markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props */

const HANDLERS = /** @type {const} */ (["onclick", "oninput", "onchange", "onsubmit", "onkeydown"]);
const SVG_TAGS = new Set(["svg", "path"]);

/**
 * @param {string} selector a tag and its classes, such as `li.row.busy`
 * @param {Props} [props] attributes, and the handlers named in HANDLERS
 * @param {...Child} children
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const child of children.flat(2)) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * Changes as little as it can, so that focus, scrolling, selections and typed text survive.
 * @param {Element} shown
 * @param {Element} wanted
 */
export function patch(shown, wanted) {
  const value = valueToSet(shown, wanted);
  for (const name of shown.getAttributeNames()) {
    // The reader, not the view, opens and closes a <details>.
    if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(shown, name, Reflect.get(wanted, name));
  patchChildren(shown, [...wanted.childNodes]);
  if (value !== undefined && Reflect.get(shown, "value") !== value)
    Reflect.set(shown, "value", value);
}

/**
 * A box always shows its draft. Any other keeps what was typed until the view's own value changes.
 * @param {Element} shown @param {Element} wanted @returns {string | undefined}
 */
function valueToSet(shown, wanted) {
  if (!wanted.matches("input, textarea, select")) return undefined;
  const given = (/** @type {Element} */ box) =>
    (box.querySelector("[selected]") ?? box).getAttribute("value") ?? "";
  if (wanted.hasAttribute("data-draft")) return Reflect.get(wanted, "value");
  return given(shown) === given(wanted) ? undefined : given(wanted);
}

/**
 * @param {Element} parent
 * @param {ChildNode[]} wanted
 */
function patchChildren(parent, wanted) {
  const spare = Map.groupBy([...parent.childNodes], identity);
  const result = wanted.map((node) => {
    const twin = spare.get(identity(node))?.shift();
    if (twin instanceof Element && node instanceof Element) patch(twin, node);
    else if (twin && twin.nodeValue !== node.nodeValue) twin.nodeValue = node.nodeValue;
    return twin ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of result) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** Siblings of one kind pair up in order, unless a `data-key` tells them apart. @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.classList[0]} ${node.getAttribute("data-key")}`;
}
