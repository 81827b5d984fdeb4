// Text goes into the page only as textContent, never as HTML.

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function counted(number) {
  return number.toLocaleString("en");
}

// After Back, a browser may refill a control without any event, or not at all. So the page keeps each value itself.
function remember(control) {
  const key = `control ${document.querySelectorAll("[autocomplete]").length}`;
  const saved = history.state?.[key];
  control.setAttribute("autocomplete", "off");
  if (saved && (!control.options || [...control.options].some((it) => it.value === saved))) control.value = saved;
  control.addEventListener("input", () => history.replaceState({ ...history.state, [key]: control.value }, ""));
}

// Calls `redraw` now, and again whenever the element's width has changed.
function followWidth(element, redraw) {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (element.clientWidth === width || !element.isConnected) return;
    width = element.clientWidth;
    requestAnimationFrame(redraw);
  }).observe(element);
  redraw();
}
