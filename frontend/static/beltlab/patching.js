// Makes a part of the page like a newer copy of it, and touches only what differs. So focus,
// open folds and pictures stay. An element with an id keeps its identity wherever it moves.

export async function patch(shown, next) {
  const focused = document.activeElement;
  const changedCharts = [];
  patchElement(shown, next, changedCharts);
  if (focused.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  await replaceWhenDrawn(shown, changedCharts);
}

function patchElement(shown, next, changedCharts) {
  if (shown.matches(".plot")) {
    if (specOf(shown) !== specOf(next)) changedCharts.push([shown, next]);
    return;
  }
  // A viewer of the same frame keeps its overlay and its zoom.
  if (shown.matches("frame-viewer")) return;
  // A picture that is replaced before it has come would never show.
  if (shown.matches("img") && !shown.complete && shown.loading !== "lazy") return;
  if (shown.matches("details")) next.open = shown.open;
  patchAttributes(shown, next);
  patchChildren(shown, next, changedCharts);
}

function patchAttributes(shown, next) {
  for (const name of shown.getAttributeNames()) {
    if (!next.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

function patchChildren(shown, next, changedCharts) {
  const spare = new Set(shown.childNodes);
  const children = [...next.childNodes].map((wanted) => {
    const key = keyOf(wanted);
    const kept = [...spare].find((node) => keyOf(node) === key);
    if (!kept) return wanted;
    spare.delete(kept);
    if (kept instanceof Element) patchElement(kept, wanted, changedCharts);
    else if (kept.data !== wanted.data) kept.data = wanted.data;
    return kept;
  });
  for (const node of spare) node.remove();
  children.forEach((child, place) => {
    if (shown.childNodes[place] !== child) shown.insertBefore(child, shown.childNodes[place] ?? null);
  });
}

function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return [node.nodeName, node.id || node.classList[0], node.dataset.overlay].join(" ");
}

function specOf(chart) {
  return chart.querySelector("script").textContent;
}

// A changed chart is drawn out of sight, and shown once it is whole, so that nothing flickers.
async function replaceWhenDrawn(root, changedCharts) {
  for (const [shown, next] of changedCharts) {
    next.classList.add("drawing");
    shown.after(next);
  }
  await drawCharts(root);
  for (const [shown, next] of changedCharts) {
    shown.remove();
    next.classList.remove("drawing");
  }
}
