"use strict";
// Whatever comes from the target goes in through textContent, and never as markup.
const LINE_PIXELS = 20;
const SQUARE_PIXELS = 8;
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 });

let unpacked;
let shown = { lines: [], hits: {}, here: 0 };

function sources() {
  if (!unpacked) {
    const bytes = Uint8Array.from(atob(byId("packed").textContent), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked = new Response(stream).json();
  }
  return unpacked;
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// Only the lines in view exist, since a file may have hundreds of thousands.
function drawLines() {
  const viewer = byId("viewer");
  const first = Math.max(0, Math.floor(viewer.scrollTop / LINE_PIXELS) - 20);
  const count = Math.ceil(viewer.clientHeight / LINE_PIXELS) + 40;
  const rows = shown.lines.slice(first, first + count).map((text, at) => {
    const number = first + at + 1;
    const hits = shown.hits[number];
    const row = element("span", "");
    row.append(element("i", number), element("i", hits === undefined ? "" : compact.format(hits)), text);
    if (hits !== undefined) row.className = `h${[1, 100, 10000].filter((least) => hits >= least).length}`;
    row.classList.toggle("here", number === shown.here);
    return row;
  });
  byId("lines").style.top = `${first * LINE_PIXELS}px`;
  byId("lines").replaceChildren(...rows);
}

function goToLine(number, isMarked) {
  shown.here = isMarked ? number : 0;
  byId("viewer").scrollTop = (number - 8) * LINE_PIXELS;
  drawLines();
}

async function showFile(number, line) {
  const links = all("#files a");
  const file = (await sources())[number];
  if (!file) return;
  links.forEach((link, at) => link.toggleAttribute("aria-current", at === number));
  byId("problem").textContent = links[number].dataset.problem;
  byId("problem").hidden = !links[number].dataset.problem;
  const numbers = Object.keys(file.hits).map(Number);
  const lines = file.text.split("\n");
  while (lines.length < Math.min(numbers.at(-1), 1e6)) lines.push("");
  shown = { lines, hits: file.hits, here: 0 };
  byId("canvas").style.height = `${lines.length * LINE_PIXELS}px`;
  goToLine(line || numbers.find((each) => file.hits[each]) || 1, Boolean(line));
}

function goToNextMissed() {
  const numbers = Object.keys(shown.hits).map(Number);
  const starts = numbers.filter((each, at) => !shown.hits[each] && (!at || shown.hits[numbers[at - 1]]));
  const after = shown.here || byId("viewer").scrollTop / LINE_PIXELS;
  if (starts.length) goToLine(starts.find((each) => each > after) || starts[0], true);
}

function drawHeatMap(canvas) {
  const { heat, each } = canvas.dataset;
  const room = (canvas.parentElement.clientWidth - 30) / SQUARE_PIXELS;
  if (room < 1) return;
  // A power of two, so that the rows of a table line up.
  const columns = 2 ** Math.floor(Math.log2(room));
  const pixels = Math.min(16, Math.floor((room * SQUARE_PIXELS) / Math.min(columns, heat.length)));
  canvas.width = Math.min(columns, heat.length) * pixels;
  canvas.height = Math.ceil(heat.length / columns) * pixels;
  const context = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const [cold, hot] = ["--rule", "--accent"].map((name) => style.getPropertyValue(name));
  [...heat].forEach((level, at) => {
    context.fillStyle = level === "0" ? cold : hot;
    context.globalAlpha = level === "0" ? 1 : 0.2 + level / 5;
    context.fillRect((at % columns) * pixels, Math.floor(at / columns) * pixels, pixels - 1, pixels - 1);
  });
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    canvas.title = `cell ${(Math.floor(offsetY / pixels) * columns + Math.floor(offsetX / pixels)) * each}`;
  };
}

const drawHeatMaps = () => all("details[open] canvas").forEach(drawHeatMap);

function route() {
  const [wanted, file, line] = location.hash.slice(1).split("/");
  const name = all("section").some((section) => section.id === wanted) ? wanted : "overview";
  all("section").forEach((section) => (section.hidden = section.id !== name));
  all("nav a").forEach((link) => link.toggleAttribute("aria-current", link.hash === `#${name}`));
  if (name === "source" && byId("viewer")) showFile(Number(file) || 0, Number(line));
  if (name === "data") drawHeatMaps();
  scrollTo(0, 0);
}

for (const input of all("[data-filters]")) {
  input.addEventListener("input", () => {
    const items = input.dataset.filters.split(" ").flatMap((id) => [...byId(id).children]);
    for (const item of items) item.hidden = !item.textContent.toLowerCase().includes(input.value.toLowerCase());
  });
}
byId("tables").addEventListener("toggle", ({ target }) => all("canvas", target).forEach(drawHeatMap), true);
byId("viewer")?.addEventListener("scroll", drawLines);
byId("next-missed")?.addEventListener("click", goToNextMissed);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawHeatMaps);
addEventListener("resize", drawHeatMaps);
addEventListener("hashchange", route);
route();
