// Text goes into the page only as textContent, never as HTML.

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function counted(number) {
  return number.toLocaleString("en");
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
