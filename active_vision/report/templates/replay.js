// A capture has the same look here, on the live page and in the plots.
const dot = ({ salient }, x, y, radius) =>
  `<circle class="${salient ? "salient" : "other"}" cx="${x}" cy="${y}" r="${radius}"/>`;

const degrees = (value) => `${+value.toFixed(2)}°`;
const forward = (from, to) => (to.angle - from.angle + 360) % 360;
const onOneRing = (one, other) => Math.abs(one.elevation - other.elevation) < 0.5; // a rig is not exact

// The gap that a capture went into, or how far it was from those before it.
function surroundings(capture, earlier, surface) {
  if (surface && earlier.length) {
    const apart = (other) =>
      Math.hypot(Math.min(forward(other, capture), forward(capture, other)), other.elevation - capture.elevation);
    return `The nearest earlier capture is ${degrees(Math.min(...earlier.map(apart)))} away.`;
  }
  const ring = earlier.filter((other) => onOneRing(other, capture));
  if (!ring.length) return "";
  const byDistance = [...ring].sort((one, other) => forward(one, capture) - forward(other, capture));
  const [behind, ahead] = [byDistance[0], byDistance.at(-1)];
  // In a first lap, what lies ahead is only the start again, and the policy saw no gap there.
  if (forward(behind, capture) && (ahead !== ring[0] || capture.reason.startsWith("This gap")))
    return `The gap is from ${degrees(behind.angle)} to ${degrees(ahead.angle)}.`;
  return `It is ${degrees(forward(behind, capture))} on from the capture at ${degrees(behind.angle)}.`;
}

// Where a capture was taken, why, and what came of it.
function story({ captures, threshold, tilts, surface, frames }, index) {
  const capture = captures[index];
  const height = tilts ? ` and elevation ${degrees(capture.elevation)}` : "";
  const side = +capture.residualText > +threshold ? "above" : "within";
  const found = !index
    ? "It is the first, so all of it is new."
    : threshold
      ? `Its residual is ${capture.residualText}, ${side} the threshold of ${threshold}.`
      : `Its residual is ${capture.residual.toPrecision(3)}. The threshold is still to be derived.`;
  const fate = `It ${capture.admitted ? "joined" : "was left out of"} the eigenspace`;
  return [
    `Capture ${index + 1}${frames ? ` of ${frames.length}` : ""}, at ${degrees(capture.angle)}${height}.`,
    `${capture.reason} ${surroundings(capture, captures.slice(0, index), surface)}`.trim(),
    `${found} ${fate}${capture.salient ? ", and is a salient view" : ""}.`,
  ].filter(Boolean).join("\n");
}

// Fills in stage.html and the story for the capture at `index`.
function showFrame(root, history, index, pictures) {
  const { captures } = history;
  // Seen from above, angles run counter-clockwise from the bottom, where the camera stands.
  // The lowest elevation is the rim, and straight above is the centre.
  const lowest = Math.min(89, ...new Set(captures.map((capture) => capture.elevation)));
  const place = ({ angle, elevation }) =>
    [Math.sin, Math.cos].map((f) => ((50 * (90 - elevation)) / (90 - lowest)) * f((angle * Math.PI) / 180));
  const [x, y] = place(captures[index]);
  const radius = captures.length > 120 ? 1.3 : 2.2;
  root.querySelectorAll("img").forEach((image, panel) => (image.src = pictures[panel]));
  root.querySelector(".stage svg").innerHTML =
    `<circle class="table" r="50"/><line class="sight" x2="${x}" y2="${y}"/>` +
    captures.slice(0, index + 1).map((capture) => dot(capture, ...place(capture), radius)).join("");
  root.querySelector(".story").textContent = story(history, index);
}

function startReplay(replay) {
  const history = JSON.parse(replay.querySelector("script").textContent);
  const [slider, button] = ["input", ".play"].map((name) => replay.querySelector(name));
  const show = () => showFrame(replay, history, slider.valueAsNumber, history.frames[slider.valueAsNumber]);
  let timer = null;

  function step(count) {
    slider.valueAsNumber += count;
    show();
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  slider.addEventListener("input", () => (pause(), show()));
  for (const arrow of replay.querySelectorAll("[data-step]"))
    arrow.addEventListener("click", () => (pause(), step(+arrow.dataset.step)));
  button.addEventListener("click", () => {
    if (timer) return pause();
    if (slider.value === slider.max) slider.value = 0;
    timer = setInterval(() => (slider.value === slider.max ? pause() : step(1)), 250);
    button.textContent = "Pause";
    show();
  });
  show();
}
