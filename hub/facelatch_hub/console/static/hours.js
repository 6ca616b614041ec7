// The weekly hours editor: adding and removing rows, and drawing the week that they make.

const DAY_MIN = 24 * 60;
const WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const editor = document.querySelector(".hours");
const spans = editor.querySelector(".spans");
const adder = editor.querySelector("[data-add]");
const blank = spans.firstElementChild.cloneNode(true);

adder.addEventListener("click", () => {
  const row = spans.appendChild(blank.cloneNode(true));
  for (const input of row.querySelectorAll("input")) {
    if (input.type === "time") input.value = "";
    else input.checked = false;
  }
  row.querySelector("input").focus();
  redraw();
});
spans.addEventListener("click", ({ target }) => {
  if (!target.closest("[data-remove]")) return;
  target.closest(".span").remove();
  redraw();
  adder.focus();
});
editor.addEventListener("input", redraw);
redraw();

function redraw() {
  // A half-typed time would stop the form from being sent, even while it is out of sight.
  editor.querySelector(".limited").disabled = !editor.querySelector("[value=limited]").checked;
  adder.disabled = spans.children.length >= editor.dataset.most;
  for (const bar of editor.querySelectorAll(".week i")) bar.remove();
  [...spans.children].forEach((row, number) => {
    for (const input of row.querySelectorAll("input")) {
      input.name = input.name.replace(/-\d+-/, `-${number}-`);
    }
    const times = [...row.querySelectorAll("[type=time]")].map((time) => time.valueAsNumber / 60000);
    const [start, end] = times.every(Number.isNaN) ? [0, DAY_MIN] : times;
    for (const { value: day } of row.querySelectorAll(":checked")) {
      if (start < end) draw(day, start, end);
      if (start > end) draw(day, start, DAY_MIN);
      if (start > end && WEEK.includes(day)) draw(WEEK[(WEEK.indexOf(day) + 1) % 7], 0, end);
    }
  });
}

function draw(day, start, end) {
  const bar = editor.querySelector(`[data-day=${day}]`).appendChild(document.createElement("i"));
  bar.style.left = `${(100 * start) / DAY_MIN}%`;
  bar.style.width = `${(100 * (end - start)) / DAY_MIN}%`;
}
