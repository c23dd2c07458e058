// Shows a deck's cells one slide at a time. JupyterLab still edits, runs and renders them.

const SMALLEST_ZOOM = 0.3;
const WIDE = /[\u2e80-\u9fff\uf900-\ufaff\uff01-\uff60]/g;

const byId = (id) => document.getElementById(`deck-${id}`);
const place = (cell) => cell.model.getMetadata("deck");
const isCode = (cell) => place(cell).role === "code";

async function openNotebook() {
  while (!window.jupyterapp?.shell.currentWidget?.sessionContext) {
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  const panel = jupyterapp.shell.currentWidget;
  await Promise.all([jupyterapp.restored, panel.revealed, panel.context.ready]);
  await Promise.all(panel.content.widgets.map((cell) => cell.ready));
  return panel;
}

const panel = await openNotebook();
const notebook = panel.content;
const screen = notebook.viewportNode;
const cells = [...notebook.widgets];
const slides = [];
for (const cell of cells) {
  cell.node.dataset.role = place(cell).role;
  if (place(cell).slide !== null) (slides[place(cell).slide] ??= []).push(cell);
}

const language = notebook.model.getMetadata("language");
const words = notebook.model.getMetadata("words");
const say = (name, facts) => words[name].replace(/\{(\w+)\}/g, (_, fact) => facts[fact]);

// Running a cell is the step after the one that shows it.
const runStep = (cell) => place(cell).step + 1;
const lastStep = (slide) => Math.max(...slide.map((c) => (isCode(c) ? runStep(c) : place(c).step)));
const partOf = (slide, role) => slide.find((cell) => place(cell).role === role);

let { number, step } = JSON.parse(sessionStorage.getItem(panel.context.path)) ?? { number: 0, step: 0 };
let foldsCode = null; // The presenter's choice on this slide, if any.
let notesWindow = null;
const running = new Set();

// ---- Drawing

function draw() {
  const slide = slides[number];
  for (const cell of cells) {
    const isShown = slide.includes(cell) && place(cell).step <= step;
    cell.node.classList.toggle("shown", isShown && place(cell).role !== "notes");
    cell.node.classList.toggle("with-output", isShown && isCode(cell) && step >= runStep(cell));
  }
  sessionStorage.setItem(panel.context.path, JSON.stringify({ number, step }));
  byId("place").textContent = `${number + 1} / ${slides.length}`;
  Object.assign(document.body.dataset, { slide: number, step, steps: lastStep(slide) + 1 });
  drawStatus();
  drawNotes();
  fit();
}

const overflows = () => screen.scrollHeight > screen.clientHeight + 1;

function fit() {
  const pictures = screen.querySelectorAll(
    ".shown[data-role=diagram] img, .with-output :is(.jp-RenderedImage, .jp-RenderedHTML)",
  );
  // A picture takes the code's room. Printed output takes it only if it must.
  screen.classList.toggle("has-picture", pictures.length > 0);
  screen.classList.toggle("folds-code", foldsCode ?? pictures.length > 0);
  screen.classList.remove("hides-question", "tight");
  zoom(pictures, SMALLEST_ZOOM);
  screen.style.setProperty("--columns", longestLine());
  screen.classList.toggle("roomy", pictures.length === 0 || number === 0);
  if (overflows()) screen.classList.remove("roomy");
  if (overflows() && screen.querySelector(".with-output, .shown details[open]")) {
    screen.classList.add(foldsCode === false ? "hides-question" : "folds-code");
    if (overflows()) screen.classList.add("hides-question");
    if (overflows()) screen.classList.add("tight");
  }
  if (pictures.length) enlarge([...pictures]);
}

// A Chinese character, in a comment or a title, takes two columns.
const columns = (line) => line.replace(WIDE, "..").length;

function longestLine() {
  const code = partOf(slides[number], "code")?.model.sharedModel.source ?? "";
  const listings = [...screen.querySelectorAll(".shown pre")].filter((pre) => pre.checkVisibility());
  const lines = [code, ...listings.map((pre) => pre.textContent)].join("\n").split("\n");
  return Math.max(1, ...lines.slice(0, 100).map((line) => columns(line) + 1));
}

function enlarge(pictures) {
  let [fits, tooLarge] = [SMALLEST_ZOOM, innerHeight / 250];
  while (tooLarge - fits > 0.02) {
    const middle = (fits + tooLarge) / 2;
    zoom(pictures, middle);
    if (overflows() || pictures.some(isClipped)) tooLarge = middle;
    else fits = middle;
  }
  zoom(pictures, fits);
}

function zoom(pictures, factor) {
  for (const picture of pictures) {
    picture.style.zoom = factor;
    // The buttons of show.explore keep their size.
    picture.style.setProperty("--button-size", `${(0.028 * innerHeight) / factor}px`);
  }
}

function isClipped(picture) {
  const boxes = [picture, ...picture.querySelectorAll("div")];
  return boxes.some((box) => box.scrollWidth > box.clientWidth + 1);
}

function drawStatus() {
  const earlier = cells.filter((cell) => isCode(cell) && place(cell).slide < number);
  const failed = [cells[0], ...earlier].find((cell) => errorOf(cell));
  const error = failed && errorOf(failed);
  let status = "";
  if (running.size === 1) status = say("running");
  else if (running.size) status = say("runningSeveral", { count: running.size });
  else if (failed === cells[0]) status = say("setupFailed", { error });
  else if (failed) status = say("slideFailed", { number: place(failed).slide + 1, error });
  byId("status").textContent = status;
  document.body.dataset.running = running.size;
}

function errorOf(cell) {
  const { outputs } = cell.model;
  const last = outputs.length ? outputs.get(outputs.length - 1) : null;
  return last?.type === "error" ? `${last.toJSON().ename}: ${last.toJSON().evalue}` : "";
}

function drawNotes() {
  if (!notesWindow || notesWindow.closed) return;
  const rendered = (cell) => cell?.node.querySelector(".jp-MarkdownOutput").innerHTML ?? "";
  const parts = ["heading", "notes"].map((role) => rendered(partOf(slides[number], role)));
  notesWindow.document.body.innerHTML = `<p>${byId("place").textContent}</p>${parts.join("")}`;
}

function openNotes() {
  notesWindow = open("", "deck-notes", "width=640,height=720");
  if (!notesWindow) return;
  notesWindow.document.title = say("notes");
  notesWindow.document.documentElement.lang = language;
  notesWindow.document.head.innerHTML += `<style>
    body { font: 20px/1.5 sans-serif; margin: 1em } .jp-InternalAnchorLink { display: none }
  </style>`;
  notesWindow.onkeydown = onKey;
  drawNotes();
}

// ---- Running

const hasRun = (cell) => cell.model.executionCount !== null || running.has(cell);

async function run(cell) {
  running.add(cell);
  drawStatus();
  await panel.sessionContext.ready; // JupyterLab drops a run that comes before its kernel.
  notebook.activeCellIndex = cells.indexOf(cell);
  notebook.deselectAll();
  try {
    await jupyterapp.commands.execute("notebook:run-cell");
  } finally {
    running.delete(cell);
    draw();
  }
}

function runCellsBefore(slideNumber) {
  const before = cells.filter((cell) => isCode(cell) && (place(cell).slide ?? -1) < slideNumber);
  before.filter((cell) => !hasRun(cell)).forEach(run);
}

function runThisSlide({ again }) {
  const cell = partOf(slides[number], "code");
  if (!cell || (hasRun(cell) && !again)) return;
  runCellsBefore(number);
  run(cell);
}

function forgetRuns() {
  running.clear();
  for (const cell of cells.filter(isCode)) cell.model.clearExecution();
  go(number, 0);
}

// ---- Moving

function go(newNumber, newStep) {
  if (!slides[newNumber]) return;
  [number, step, foldsCode] = [newNumber, newStep, null];
  document.activeElement.blur();
  screen.scrollTop = 0;
  draw();
}

function next() {
  if (step === lastStep(slides[number])) return go(number + 1, 0);
  go(number, step + 1);
  const cell = partOf(slides[number], "code");
  if (cell && step >= runStep(cell)) runThisSlide({ again: false });
}

function previous() {
  if (step > 0) return go(number, step - 1);
  if (number === 0) return;
  // The end of a slide that was skipped would give away its answer.
  const slide = slides[number - 1];
  go(number - 1, slide.filter(isCode).every(hasRun) ? lastStep(slide) : 0);
}

function runAgain() {
  const cell = partOf(slides[number], "code");
  if (!cell) return;
  go(number, Math.max(step, runStep(cell)));
  runThisSlide({ again: true });
}

function toggleCode() {
  foldsCode = !screen.classList.contains("folds-code");
  fit();
}

function toggleFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  else document.documentElement.requestFullscreen();
}

const KEYS = {
  " ": (event) => (event.shiftKey ? previous() : next()),
  arrowright: next,
  pagedown: next,
  arrowleft: previous,
  pageup: previous,
  arrowdown: () => go(number + 1, 0),
  arrowup: () => go(number - 1, 0),
  home: () => go(0, 0),
  end: () => go(slides.length - 1, 0),
  c: toggleCode,
  f: toggleFullScreen,
  m: () => byId("menu").showModal(),
  n: openNotes,
};

function actionOf(event) {
  const hasCommandKey = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Enter" && (hasCommandKey || event.shiftKey)) return runAgain;
  if (event.target.closest(".cm-editor, .jp-Stdin")) {
    if (event.key === "Escape") return () => document.activeElement.blur();
    // A clicker sends these two, and must work wherever the cursor is.
    if (!event.key.startsWith("Page")) return null;
  }
  // Under a Chinese input method a letter has no `key`, but it still has a `code`.
  const key = event.key === "Process" ? event.code.replace("Key", "") : event.key;
  return hasCommandKey ? null : KEYS[key.toLowerCase()];
}

function onKey(event) {
  if (document.querySelector(".jp-Dialog")) return;
  const action = byId("menu").open ? null : actionOf(event);
  // Outside an editor, JupyterLab's own keys would add, move and delete cells.
  if (action || !event.target.closest(".cm-editor, .jp-Stdin")) event.stopPropagation();
  if (action) {
    event.preventDefault();
    action(event);
  }
}

function fillWords() {
  for (const part of [screen, byId("footer"), byId("menu")]) part.lang = language;
  for (const part of byId("menu").querySelectorAll("[data-word]")) {
    part.textContent = say(part.dataset.word);
  }
  byId("place").title = say("menu");
}

function fillMenu() {
  const headingOf = (slide) => slide && partOf(slide, "heading").model.sharedModel.source;
  slides.forEach((slide, index) => {
    if (headingOf(slide) === headingOf(slides[index - 1])) return;
    const button = byId("sections").appendChild(document.createElement("button"));
    button.textContent = headingOf(slide).replace(/^#+ |`/g, "");
    button.onclick = () => {
      go(index, 0);
      runCellsBefore(index);
    };
  });
  byId("place").onclick = KEYS.m;
  byId("interrupt").onclick = () => panel.sessionContext.session.kernel.interrupt();
  byId("restart").onclick = async () => {
    await panel.sessionContext.restartKernel();
    runCellsBefore(number);
  };
}

// ---- Starting

addEventListener("keydown", onKey, true);
addEventListener("resize", fit);
addEventListener("beforeunload", (event) => event.stopImmediatePropagation(), true);
for (const name of ["dblclick", "contextmenu"]) {
  screen.addEventListener(name, (event) => event.stopPropagation(), true);
}
for (const name of ["load", "toggle", "change", "input"]) screen.addEventListener(name, fit, true);
screen.addEventListener("click", (event) => {
  if (event.target.closest(".folds-code .jp-CodeCell .jp-InputArea")) toggleCode();
});
for (const cell of cells.filter(isCode)) {
  new MutationObserver(fit).observe(cell.outputArea.node, { childList: true, subtree: true });
}
panel.sessionContext.statusChanged.connect((_, status) => {
  if (status.endsWith("restarting")) forgetRuns();
});

screen.id = "deck";
fillWords();
fillMenu();
go(number, step);
runCellsBefore(0);
