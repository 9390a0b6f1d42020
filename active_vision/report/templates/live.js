const find = (selector) => document.querySelector(selector);
const heading = document.title;

// Drawn in the screen's own pixels, so that the text keeps its size at any width.
function plot(svg, points, threshold) {
  const { width, height } = svg.getBoundingClientRect();
  const values = points.map((point) => point.value);
  const low = Math.min(0, ...values);
  const high = 1.1 * (Math.max(threshold ?? 0, ...values) || 1);
  const x = (angle) => 48 + (angle / 360) * (width - 66);
  const y = (value) => 8 + ((high - value) / (high - low)) * (height - 32);
  const rule = (value, kind) => `<line class="${kind}" x1="${x(0)}" x2="${x(360)}" y1="${y(value)}" y2="${y(value)}"/>`;
  const decade = 10 ** Math.floor(Math.log10((high - low) / 2));
  const tick = decade * [1, 2, 5, 10].find((factor) => (high - low) / (factor * decade) <= 5);
  const marks = [];
  for (let value = tick * Math.ceil(low / tick); value < high; value += tick)
    marks.push(rule(value, "grid"), `<text x="42" y="${y(value) + 4}" text-anchor="end">${+value.toPrecision(2)}</text>`);
  for (let angle = 0; angle <= 360; angle += 90)
    marks.push(`<text x="${x(angle)}" y="${height - 5}" text-anchor="middle">${angle}°</text>`);
  if (threshold) marks.push(rule(threshold, "threshold"));
  for (const point of points) marks.push(dot(point, x(point.angle), y(point.value), points.length > 120 ? 2 : 3));
  svg.innerHTML = marks.join("");
}

// As in the report, a step is the distance from the nearest capture behind, on the same ring.
function steps(captures) {
  const rings = {};
  for (const capture of captures) (rings[Math.round(capture.elevation)] ??= []).push(capture);
  return Object.values(rings).flatMap((ring) => {
    const turned = ring.map((capture) => ({ ...capture, at: forward(ring[0], capture) }));
    turned.sort((one, other) => one.at - other.at);
    return turned.slice(1).map((capture, behind) => ({ ...capture, value: capture.at - turned[behind].at }));
  });
}

function show(state) {
  const { captures, threshold, surface, pictures } = state;
  if (!captures.length) return;
  find("#scan").hidden = false;
  showFrame(find(".live"), state, captures.length - 1, pictures);
  const by = (key) => captures.map((capture) => ({ ...capture, value: capture[key] }));
  plot(find("#steps"), surface ? by("elevation") : steps(captures));
  find("#steps + figcaption").textContent = surface
    ? "The elevation of each capture, against its angle."
    : "Step size against angle: each capture's distance from the nearest one behind it, in degrees.";
  plot(find("#residuals"), by("residual").slice(1), +threshold);
}

const TITLES = { reached: "Finished", finished: "Finished", short: "Finished", stopped: "Stopped", failed: "Failed" };

function say(kind, ...sentences) {
  const status = find("#status");
  if (status.textContent === sentences.join("")) return; // or a screen reader would repeat it
  const paragraph = (textContent) => Object.assign(document.createElement("p"), { textContent });
  status.className = `verdict ${kind}`;
  status.replaceChildren(...sentences.filter(Boolean).map(paragraph));
  document.title = `${TITLES[kind] ?? "Live"}: ${heading}`;
}

function end({ kind, sentences, report }) {
  if (!report.html) return say(kind, ...sentences);
  say(sentences[0].includes("not reached:") ? "short" : "reached", ...sentences);
  find("#result a").href = URL.createObjectURL(new Blob([report.html], { type: "text/html" }));
  find("#result .file").textContent = report.path;
  find("#result").hidden = false;
}

async function follow() {
  const tab = Math.random(); // the process stays until each tab has had the ending
  for (let failures = 0; failures < 3; ) {
    const silence = setTimeout(say, 5000, "", "The run is not answering. Is it paused in its terminal?");
    const state = await fetch(`state?${tab}`).then((answer) => answer.json()).catch(() => null);
    clearTimeout(silence);
    failures = state ? 0 : failures + 1;
    if (!state) continue;
    (onresize = () => show(state))();
    if (state.finished) return end(state.ending);
    say("", state.captures.length ? `${state.doing}.` : "Waiting for the first capture.");
  }
  const advice = find("#status").dataset.advice;
  say("failed", "The run's process has gone without saying why. It was killed, or it crashed.", advice);
}

follow();
