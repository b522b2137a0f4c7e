"use strict";
// Transcripts: one that did not hold, beside one that did. The helpers come from report.js. Keep this file ASCII.
const LONG_STEP = 700;

function unpackedRun(run) {
  const steps = run.steps.map(([kind, hasFailed, ...numbers]) => {
    const [label, text, result, ...faults] = numbers.map((number) => data.texts[number]);
    return { kind, hasFailed, label, text, result, faults };
  });
  return { ...run, steps };
}

const actionsOf = (run) => run.steps.filter((step) => step.kind === "action");
const actionKey = (step) => `${step.label}\n${step.text}`;

// The actions of `run` that `other` lacks. Order is ignored, since look-ups come in any.
function unshared(run, other) {
  const left = new Map();
  for (const key of actionsOf(other).map(actionKey)) left.set(key, (left.get(key) ?? 0) + 1);
  return new Set(
    actionsOf(run).filter((step) => {
      const spare = left.get(actionKey(step)) ?? 0;
      left.set(actionKey(step), spare - 1);
      return spare <= 0;
    }),
  );
}

function drawAction(step, isUnshared) {
  const head = make("div", "", make("code", "", make("b", "", step.label), " ", clipped(step.text, step.faults.length ? LONG_STEP : LONG_TEXT)));
  if (step.hasFailed) head.append(badge("error"));
  if (isUnshared) head.append(Object.assign(badge("info"), { textContent: "only in this run" }));
  const preview = `Result: ${step.result.slice(0, 150).replace(/\s+/g, " ")}`;
  const whole = () => make("pre", "", clipped(step.result, 3000));
  return [head, step.result && folded("result", [preview], whole, false)];
}

function drawStep(step, outcome, isUnshared) {
  const said = () => [make("span", "who", step.label), clipped(step.text, step.kind === "note" ? LONG_TEXT : LONG_STEP)];
  const item = make("li", step.kind, ...(step.kind === "action" ? drawAction(step, isUnshared) : said()));
  const word = outcome === "violated" ? "Failed: " : "Not checked: ";
  item.append(...step.faults.map((fault) => make("p", "fault", make("b", "", word), clipped(fault))));
  if (step.faults.length) {
    item.classList.add("blamed");
    item.dataset.tone = outcome;
  }
  item.tabIndex = -1;
  return item;
}

// One side of a comparison. `draw(other)` fills it with the chosen run, and marks what the other side's run lacks.
function pane(runs, first, label, redraw) {
  const choice = Object.assign(make("select"), { ariaLabel: label, onchange: redraw });
  runs.forEach((run) => choice.add(new Option(run.title, "", false, run === first)));
  const [status, detail, jump] = [make("span"), make("span", "muted"), make("button", "link")];
  const talk = Object.assign(make("div", "talk"), { tabIndex: 0, role: "group", ariaLabel: `${label}: steps` });
  const head = make("div", "run-head", status, runs.length > 1 ? choice : make("b", "", first.title), detail, jump);
  const chosen = () => runs[choice.selectedIndex];
  let [opening, next] = [null, 0];
  // The pane has no size until its card is on the page, and then it scrolls to the step that matters.
  const reveal = () => (talk.scrollTop = opening ? opening.offsetTop - talk.clientHeight / 3 : 0);
  const sized = new ResizeObserver(() => talk.clientHeight && (reveal(), sized.disconnect()));
  sized.observe(talk);

  function draw(other) {
    const run = chosen();
    const own = other ? unshared(run, other) : new Set();
    const items = run.steps.map((step) => drawStep(step, run.outcome, own.has(step)));
    const blamed = items.filter((item) => item.classList.contains("blamed"));
    const list = make("ol");
    for (const item of items) list.append(item);
    talk.replaceChildren(items.length ? list : make("p", "empty", "Nothing was recorded."));
    status.replaceChildren(badge(run.outcome));
    detail.textContent = run.detail;
    jump.hidden = !blamed.length;
    jump.textContent = blamed.length > 1 ? `Next of ${count(blamed.length)} marked steps` : "Go to the marked step";
    jump.onclick = () => blamed[next++ % blamed.length].focus();
    // A run that held opens at its counterpart of the other's marked step, or else where the two part.
    const target = other?.steps.find((step) => step.faults.length);
    const isNamed = (name) => (target?.kind === "note" ? target.faults.join().includes(name) : name === target?.label);
    const isCounterpart = (step) => step.kind === "action" && isNamed(step.label);
    const guesses = [(step) => own.has(step) && isCounterpart(step), isCounterpart, (step) => own.has(step)];
    const counterpart = guesses.map((guess) => run.steps.findIndex(guess)).find((index) => index >= 0);
    [opening, next] = [blamed[0] ?? items[counterpart], 0];
    reveal();
  }
  return { element: make("div", "run", head, talk), chosen, draw };
}

// It opens on runs that are `preferred`, and among them on one with a fault that `message` quotes.
function comparison(runs, message = "", preferred = runs) {
  const isQuoted = (run) => run.steps.some((step) => step.faults.some((fault) => message.includes(fault)));
  const redraw = () => panes.forEach((side, index) => side.draw(panes[1 - index]?.chosen()));
  const panes = [false, true].flatMap((isHeld) => {
    const side = runs.filter((run) => (run.outcome === "held") === isHeld);
    const best = side.filter((run) => preferred.includes(run));
    const label = isHeld ? "Run that held" : "Run that did not hold";
    return side.length ? [pane(side, best.find(isQuoted) ?? best[0] ?? side[0], label, redraw)] : [];
  });
  redraw();
  return make("div", "pair", ...panes.map((side) => side.element));
}

function drawRuns({ subject, runs, found }) {
  const outcomes = [...new Set(runs.map((run) => run.outcome))];
  const tally = outcomes.map((outcome) => `${count(runs.filter((run) => run.outcome === outcome).length)} ${outcome}`);
  const summary = [badge(outcomes[0]), make("code", "code", subject), make("span", "muted", `Shown: ${tally.join(", ")}`)];
  const element = folded("card", summary, () => make("div", "body", comparison(runs, "", found)), false);
  element.dataset.tone = outcomes[0];
  return element;
}
