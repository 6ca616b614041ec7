// A page whose <main> has data-refresh asks for itself again after that many seconds, and brings
// its data-live regions up to date in place, so that focus and selection stay where they are.

const PATIENCE_MS = 15000;
const RETRY_S = 3;
const main = document.querySelector("main");

// The answer to a form may name the address that a reload should use.
if (main.dataset.address) history.replaceState(null, "", main.dataset.address);
if (main.dataset.refresh) keepFresh(main.dataset.refresh);

async function keepFresh(seconds) {
  const lost = document.getElementById("lost");
  while (seconds) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    if (document.hidden) continue;
    try {
      seconds = await refresh();
      lost.hidden = true;
    } catch {
      seconds = RETRY_S;
      lost.hidden = false;
    }
  }
}

async function refresh() {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const answer = await fetch(location.href, { headers: { "X-Live": "1" }, signal });
  if (answer.status >= 500) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const regions = [...main.querySelectorAll("[data-live]")];
  // They were logged out, or this has become another page.
  if (!regions.every((region) => page.getElementById(region.id))) return location.reload();
  for (const region of regions) update(region, page.getElementById(region.id));
  return page.querySelector("main").dataset.refresh;
}

function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
  if (node.hasAttribute("data-keep")) return;
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  updateChildren(node, fresh);
}

// Children with an id are matched by it, and the others by their order.
function updateChildren(node, fresh) {
  const key = (child) => child.id || child.nodeName;
  const spare = new Map();
  for (const child of node.childNodes) {
    if (!spare.has(key(child))) spare.set(key(child), []);
    spare.get(key(child)).push(child);
  }
  const wanted = [...fresh.childNodes].map((child) => {
    const old = spare.get(key(child))?.shift();
    if (old) update(old, child);
    else if (child.id?.startsWith("event-")) child.classList.add("arrived");
    return old ?? child;
  });
  for (const gone of [...spare.values()].flat()) gone.remove();
  // What has the focus must not move, so the others are put in place around it.
  const held = wanted.find((child) => child.contains(document.activeElement));
  wanted.forEach((child, index) => {
    while (child === held && node.childNodes[index] !== held) node.childNodes[index].remove();
    if (node.childNodes[index] !== child) node.insertBefore(child, node.childNodes[index] ?? null);
  });
}
