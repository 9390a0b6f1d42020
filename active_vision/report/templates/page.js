// The object, which turns with a drag or a key. An arc stops at its ends.
function startTurn(figure) {
  const { frames, whole, ring, rings } = JSON.parse(figure.querySelector("script").textContent);
  const [image, label] = ["img", "strong"].map((name) => figure.querySelector(name));
  const last = frames.length - 1;
  let place = 0; // in frames, with the fraction that a slow drag adds up
  let grip = null;

  function turnBy(count) {
    place += count;
    place = whole ? ((place % frames.length) + frames.length) % frames.length : Math.max(0, Math.min(last, place));
    const index = Math.round(place) % frames.length;
    const { angle, captured, picture } = frames[index];
    const height = rings > 1 ? ` at elevation ${degrees(ring)}` : "";
    const end = !whole && (index === 0 || index === last) ? ", the end of the arc" : "";
    label.textContent = `${degrees(angle)}${height}${end}: ${captured ? "captured" : "made up"}`;
    image.setAttribute("aria-valuenow", angle);
    image.setAttribute("aria-valuetext", label.textContent);
    image.src = picture;
  }

  image.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    image.setPointerCapture(event.pointerId);
    grip = event.clientX;
  });
  image.addEventListener("lostpointercapture", () => (grip = null));
  // The near side follows the pointer, and 8 pixels make a frame.
  image.addEventListener("pointermove", (event) => {
    if (grip === null) return;
    turnBy((event.clientX - grip) / 8);
    grip = event.clientX;
  });
  image.addEventListener("keydown", (event) => {
    const count = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, Home: -place, End: last - place }[event.key];
    if (count === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    turnBy(count);
  });
  turnBy(whole ? Math.max(0, frames.findIndex((frame) => frame.captured)) : 0);
}

document.querySelectorAll(".turn").forEach(startTurn);
document.querySelectorAll(".replay").forEach(startReplay);

// The live page opens a copy of the report, which has no files beside it.
if (location.protocol === "blob:") {
  for (const link of document.querySelectorAll(".pictures a[href]")) link.removeAttribute("href");
  for (const note of document.querySelectorAll(".opens"))
    note.textContent = "To reach the originals, open report.html in the run's folder.";
}
