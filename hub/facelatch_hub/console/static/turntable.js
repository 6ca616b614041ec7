// The scanned face is a strip of frames. The slider, or a drag across the face, picks one.

function show(slider) {
  const share = (slider.value - slider.min) / (slider.max - slider.min);
  slider.closest(".turntable").querySelector("img").style.objectPosition = `${100 * share}%`;
}

document.addEventListener("input", ({ target }) => target.matches(".turntable input") && show(target));

document.addEventListener("pointermove", ({ target, buttons, offsetX }) => {
  if (!buttons || !target.matches?.(".cast img")) return;
  const slider = target.closest(".turntable").querySelector("input");
  slider.value = Math.ceil((slider.max * offsetX) / target.clientWidth);
  show(slider);
});

function stopWaiting() {
  if (document.querySelector(".cast img")?.complete) document.querySelector(".cast").classList.add("drawn");
}
for (const ending of ["load", "error"]) document.addEventListener(ending, stopWaiting, true);
stopWaiting();
