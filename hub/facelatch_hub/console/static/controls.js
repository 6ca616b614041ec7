// Comforts. Every link and form works without them.

// While the hub is out of reach, leaving this page would only bring the browser's error page.
for (const type of ["click", "submit"]) {
  document.addEventListener(type, (event) => {
    const leaving = type === "submit" || event.target.closest("a[href]:not([data-cancel], .skip)");
    if (!leaving || !("offline" in document.body.dataset)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    showLost();
  });
}

function showLost() {
  document.querySelector("dialog")?.close();
  document.getElementById("lost").hidden = false;
  document.getElementById("lost").scrollIntoView({ block: "nearest" });
}

// The browser cannot point at a faulty field that is folded away.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

document.addEventListener("click", async (event) => {
  const control = event.target.closest("[data-ask], [data-cancel], [data-back], [data-copy]");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { dataset } = control;
  if ("ask" in dataset) {
    event.preventDefault();
    await askInDialog(control.href).catch(showLost);
  } else if ("cancel" in dataset && control.closest("dialog")) {
    event.preventDefault();
    control.closest("dialog").close();
  } else if ("back" in dataset && history.length > 1) {
    event.preventDefault();
    history.back();
  } else if ("copy" in dataset) {
    const field = document.getElementById(dataset.copy);
    field.select();
    await navigator.clipboard.writeText(field.value);
    control.textContent = "Copied";
  }
});

async function askInDialog(address) {
  const answer = await fetch(address, { headers: { "X-Live": "1" } });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const question = page.getElementById("question");
  if (!question) return location.assign(address); // the hub has something else to say
  if (document.querySelector("dialog")) return;
  const dialog = document.createElement("dialog");
  dialog.setAttribute("aria-labelledby", "asked");
  dialog.addEventListener("close", () => dialog.remove());
  dialog.append(question);
  document.body.append(dialog);
  dialog.showModal();
}

// A double click must not add someone twice.
const BUSY_MS = 20000;
document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post" || !submitter) return;
  if (form.querySelector("[aria-busy]")) return event.preventDefault();
  submitter.setAttribute("aria-busy", "true");
  const free = () => submitter.removeAttribute("aria-busy");
  setTimeout(free, BUSY_MS);
  addEventListener("pagehide", free, { once: true });
});

// A form that is answered with a file stays on screen. The hub says by a cookie that it is done.
const DOWNLOADED = "facelatch_downloaded=";
document.addEventListener("submit", ({ target: form }) => {
  if (form.method !== "post") return;
  const forget = () => (document.cookie = `${DOWNLOADED}; max-age=0; path=/`);
  forget();
  const watch = setInterval(() => {
    if (!document.cookie.includes(`${DOWNLOADED}1`)) return;
    clearInterval(watch);
    forget();
    form.reset();
    location.replace(location.pathname);
  }, 500);
});

// A link that sets some of a form's filters keeps what has been typed into the others.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[data-sets]");
  if (!link) return;
  const query = new URL(link.href).searchParams;
  for (const [name, value] of new FormData(document.querySelector("form.filters"))) {
    if (link.dataset.sets.split(" ").includes(name)) continue;
    if (value) query.set(name, value);
    else query.delete(name);
  }
  link.search = query;
});

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.most) return;
  target.setCustomValidity(target.files[0]?.size > target.dataset.most ? target.dataset.tooLarge : "");
});

for (const folded of document.querySelectorAll("details:has(.fault)")) folded.open = true;
document.querySelector(".field:has(.fault) :is(input, select)")?.focus();
