// A redraw may move or replace whatever has the focus. This gives it back, or to the nearest thing.

/** @param {() => void} redraw */
export function keepingFocus(redraw) {
  const had = document.activeElement;
  const around = [];
  for (let outer = had?.parentElement; outer; outer = outer.parentElement) around.push(outer);
  const draft = had?.getAttribute("data-draft");
  const caret = had instanceof HTMLTextAreaElement && [had.selectionStart, had.selectionEnd];
  redraw();
  if (!had || had === document.body || document.activeElement === had) return;

  const twin = draft && document.querySelector(`[data-draft="${CSS.escape(draft)}"]`);
  const near = around.find((outer) => outer.isConnected && outer.matches("main .tools"));
  const heir =
    (had.isConnected && had) ||
    twin ||
    near?.querySelector("button") ||
    document.querySelector("main");
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  if (caret && heir instanceof HTMLTextAreaElement) heir.setSelectionRange(caret[0], caret[1]);
}
