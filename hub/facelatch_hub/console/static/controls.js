// Comforts. Every link and form works without them.

document.addEventListener("click", async (event) => {
  const control = event.target.closest("[data-ask], [data-cancel], [data-back], [data-copy]");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { dataset } = control;
  if ("ask" in dataset) {
    event.preventDefault();
    await askInDialog(control.href).catch(() => location.assign(control.href));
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
  if (!question) throw new Error("the hub has something else to say");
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

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.most) return;
  target.setCustomValidity(target.files[0]?.size > target.dataset.most ? target.dataset.tooLarge : "");
});

document.querySelector(".field:has(.fault) :is(input, select)")?.focus();
