// Users' text reaches the page only as text nodes. Keep this file ASCII: the page's policy holds its hash.
const PAGE = 50;
const OPEN_AT_FIRST = 3;
const LONG_TEXT = 300;
const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const sources = new Map(data.sources);
const runsBySubject = new Map(data.runs.map(([subject, runs]) => [subject, runs.map(unpackedRun)]));
const count = (number) => number.toLocaleString("en");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function badge(tone) {
  const element = make("span", "badge", tone);
  element.dataset.tone = tone;
  return element;
}

// Draws `items` into `parent` a page at a time, and gives the button that draws more.
function paged(parent, items, draw) {
  const button = make("button", "more");
  let shown = 0;
  function extend(size) {
    const added = items.slice(shown, shown + size).map((item, index) => draw(item, shown + index));
    parent.append(...added);
    shown += added.length;
    button.hidden = shown === items.length;
    button.textContent = `Show more (${count(items.length - shown)} left)`;
    return added[0];
  }
  button.onclick = () => {
    const first = extend(4 * PAGE);
    const target = first.querySelector(":scope > summary") ?? Object.assign(first, { tabIndex: -1 });
    target.focus();
  };
  extend(PAGE);
  return button;
}

// A <details> whose body is built when it first opens.
function folded(className, summary, body, open) {
  const details = make("details", className, make("summary", "", ...summary));
  const fill = () => details.open && details.children.length === 1 && details.append(body());
  details.open = open;
  details.ontoggle = fill;
  fill();
  return details;
}

function clipped(text, limit = LONG_TEXT) {
  if (text.length <= limit) return text;
  const button = make("button", "link", `Show all ${count(text.length)} characters`);
  const element = make("span", "", text.slice(0, limit) + "\u2026 ", button);
  button.onclick = () => {
    element.textContent = text;
    element.tabIndex = -1;
    element.focus();
  };
  return element;
}

function cell(value) {
  if (value === null) return make("td", "", make("span", "null", "NULL"));
  if (value instanceof Node) return make("td", "", value);
  const text = String(value);
  return make("td", `${Array.isArray(value) ? "literal" : ""} ${text.length > 32 ? "long" : ""}`, clipped(text));
}

function grid({ title, columns, rows }, cells = (row) => row) {
  const body = make("tbody");
  const head = make("thead", "", make("tr", "", ...columns.map((name) => make("th", "", name))));
  const more = paged(body, rows, (row) => make("tr", "", ...cells(row).map(cell)));
  const region = make("div", "scroll", make("table", "", head, body), !rows.length && make("p", "empty", "No rows."), more);
  return Object.assign(region, { tabIndex: 0, role: "group", ariaLabel: title || "Evidence" });
}

function excerpt([file, line]) {
  const lines = Object.entries(sources.get(file) ?? {}).filter(([number]) => Math.abs(number - line) <= 2);
  if (!lines.some(([number]) => Number(number) === line)) return null;
  const isPadding = ([number, text]) => !text && Number(number) !== line;
  while (isPadding(lines[0])) lines.shift();
  while (isPadding(lines.at(-1))) lines.pop();
  const drawn = lines.map(([number, text]) =>
    make("span", Number(number) === line ? "line hit" : "line", make("span", "number", number), text),
  );
  return Object.assign(make("pre", "source", make("code", "", ...drawn)), { tabIndex: 0 });
}

function findingBody(finding) {
  const facts = [...finding.facts];
  if (!finding.place.startsWith(finding.subject)) facts.unshift(["subject", finding.subject]);
  if (finding.message.length > LONG_TEXT) facts.push(["message", finding.message]);
  const pairs = facts.flatMap(([name, text]) => [make("dt", "", name), make("dd", "", clipped(text, 2000))]);
  const steps = finding.steps.map(([text, params]) =>
    make("div", "step", make("b", "", "Next: "), text, params && make("pre", "", params)),
  );
  const tables = finding.tables.flatMap((table) => [table.title && make("h3", "", table.title), grid(table)]);
  const runs = runsBySubject.has(finding.subject) && comparison(runsBySubject.get(finding.subject), finding.message);
  const source = finding.at && excerpt(finding.at);
  return make("div", "body", source, runs, make("dl", "facts", ...pairs), ...tables, ...steps);
}

function drawFinding(finding, index) {
  const message = finding.message.length > LONG_TEXT ? finding.message.slice(0, LONG_TEXT) + "\u2026" : finding.message;
  const summary = [
    badge(finding.level),
    make("code", "code", finding.code),
    make("code", "muted", finding.place),
    make("span", "message", message),
  ];
  const element = folded("card", summary, () => findingBody(finding), index < OPEN_AT_FIRST && finding.level === "error");
  element.dataset.tone = finding.level;
  return element;
}

function drawTable(table, index) {
  const rows = `${count(table.rows.length)} ${table.rows.length === 1 ? "row" : "rows"}`;
  const summary = [make("b", "", table.title), make("span", "muted", table.total ? `${rows} of ${count(table.total)}` : rows)];
  return folded("card", summary, () => make("div", "body", grid(table)), index < 2);
}

const searchTexts = new WeakMap();
function wordsOf(value) {
  if (value === null) return "null";
  return typeof value === "object" ? Object.values(value).map(wordsOf).join("\n") : String(value);
}
const fold = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function matches(item, words) {
  if (!words.length) return true;
  if (!searchTexts.has(item)) searchTexts.set(item, fold(wordsOf(item.level ? { ...item, at: "" } : item)));
  return words.every((word) => searchTexts.get(item).includes(word));
}

const searched = () => fold(find("#search").value).split(/\s+/).filter(Boolean);

function chosen(group) {
  const tones = [...document.querySelectorAll(`${group} [aria-pressed=true]`)].map((chip) => chip.dataset.tone);
  return (tone) => !tones.length || tones.includes(tone);
}

function show(section, items, total, draw) {
  find(`${section} [role=status]`).textContent = items.length === total ? count(total) : `${count(items.length)} of ${count(total)}`;
  const empty = make("p", "empty", total ? "Nothing matches." : "None.");
  find(`${section} .list`).replaceChildren(...(items.length ? draw(items) : [empty]));
}

const cards = (draw) => (items) => {
  const list = make("div", "cards");
  return [list, paged(list, items, draw)];
};

function showFindings() {
  const [words, hasLevel, code] = [searched(), chosen("#levels"), find("#codes").value];
  const kept = data.findings.filter((each) => hasLevel(each.level) && (!code || each.code === code) && matches(each, words));
  show("#findings", kept, data.findings.length, cards(drawFinding));
}

function showRuns() {
  const words = searched();
  const kept = [...runsBySubject].flatMap(([subject, runs]) => {
    const rest = words.filter((word) => !fold(subject).includes(word));
    const found = runs.filter((run) => matches(run, rest));
    return found.length ? [{ subject, runs, found }] : [];
  });
  show("#runs", kept, runsBySubject.size, cards(drawRuns));
}

function showTables() {
  const words = searched();
  const kept = data.tables.flatMap((table) => {
    const title = fold(table.title);
    const rest = words.filter((word) => !title.includes(word));
    if (!rest.length) return [table];
    const rows = table.rows.filter((row) => matches(row, rest));
    return rows.length ? [{ ...table, rows, total: table.rows.length }] : [];
  });
  show("#tables", kept, data.tables.length, cards(drawTable));
}

function showChecks() {
  const [words, hasOutcome] = [searched(), chosen("#outcomes")];
  const kept = data.checks.filter((check) => hasOutcome(check[0]) && matches(check, words));
  const columns = ["outcome", "subject", "kind", "basis", "detail"];
  const cells = ([outcome, subject, ...rest]) => [badge(outcome), [subject], ...rest];
  show("#checks", kept, data.checks.length, (rows) => [grid({ title: "Checks", columns, rows }, cells)]);
}

function showAll() {
  showFindings();
  showRuns();
  showTables();
  showChecks();
}

const codes = new Map();
for (const { code } of data.findings) codes.set(code, (codes.get(code) ?? 0) + 1);
for (const code of [...codes.keys()].sort()) find("#codes").add(new Option(`${code} (${count(codes.get(code))})`, code));
find("#codes").onchange = showFindings;
find("#search").oninput = () => {
  document.body.classList.toggle("searching", searched().length > 0);
  showAll();
};
for (const [group, update] of [["#levels", showFindings], ["#outcomes", showChecks]]) {
  for (const chip of find(group).children) {
    chip.onclick = () => {
      chip.setAttribute("aria-pressed", chip.getAttribute("aria-pressed") !== "true");
      update();
    };
  }
}
document.querySelectorAll("figure").forEach((figure, index) => {
  figure.append(folded("values", ["Values"], () => grid(data.series[index]), false));
});
find("#theme").onclick = () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === find("#search") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  find("#search").focus();
};
showAll();
