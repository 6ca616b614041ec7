// Whoever rings at a door shows on every page, and in the title of a tab that is out of sight.

const EVERY_MS = 1000;
const PATIENCE_MS = 15000;
const rings = document.getElementById("rings");
const title = document.title;
let shown = "";

// The first look is at once, so that a ring does not shift the page under someone's finger.
for (let pause = 0; ; pause = EVERY_MS) {
  await new Promise((resolve) => setTimeout(resolve, pause));
  const options = { redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) };
  const fresh = await fetch(rings.dataset.source, options)
    .then((answer) => (answer.ok ? answer.text() : ""))
    .catch(() => null);
  // This is asked from every page, so it also tells whether the hub is within reach.
  document.body.toggleAttribute("data-offline", fresh === null);
  const lost = document.getElementById("lost");
  if (fresh === null || !document.querySelector("main").dataset.refresh) lost.hidden = fresh !== null;
  if ((fresh ?? "") === shown) continue;
  shown = fresh ?? "";
  rings.replaceChildren(...new DOMParser().parseFromString(shown, "text/html").body.children);
  document.title = rings.children.length ? `Ringing · ${title}` : title;
}
