// Column names and levels are users' text, so they only ever become text nodes and values.
const TIMEOUT_SECONDS = 10;
const OTHER_LEVEL = "(another value)";

const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const fields = new Map();
let model = null;
let token = "";
// The result on show and the one before it, each with the entries that it was computed from.
let current = null;
let previous = null;
// Aborted by any edit or newer request, so that no answer outlives the values that it is for.
let pending = new AbortController();

class Unauthorised extends Error {}

// Requests

async function call(path, signal, loan) {
  const headers = { "Content-Type": "application/json" };
  // A header holds bytes, so the token goes as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  if (/^[^\0-\x1f\x7f]+$/.test(bytes)) headers.Authorization = `Bearer ${bytes}`;
  const response = await fetch(path, { headers, signal, method: loan ? "POST" : "GET", body: JSON.stringify(loan) });
  if (response.status === 401) throw new Unauthorised();
  const answer = await response.json().catch(() => null);
  signal.throwIfAborted();
  if (response.ok && answer) return answer;
  const details = Array.isArray(answer?.detail) ? answer.detail.map((problem) => problem.msg) : [];
  throw new Error(details.join(" ") || `The service failed, with status ${response.status}.`);
}

async function attempt(action, status) {
  pending.abort();
  const own = (pending = new AbortController());
  const timer = setTimeout(() => own.abort("timeout"), TIMEOUT_SECONDS * 1000);
  if (status) say(status);
  try {
    await action(own.signal);
  } catch (error) {
    if (own.signal.aborted && own.signal.reason !== "timeout") return;
    if (error instanceof Unauthorised) return askForToken();
    byId("retry").hidden = Boolean(model);
    if (own.signal.aborted) say("", `The service did not answer in ${TIMEOUT_SECONDS} seconds. Try again.`);
    else say("", error instanceof TypeError ? "The service cannot be reached. Try again." : error.message);
  } finally {
    clearTimeout(timer);
  }
}

function say(status, problem = "") {
  byId("status").textContent = status;
  byId("problems").textContent = problem;
}

function askForToken() {
  const expired = model && byId("sign-in").hidden;
  say("", expired ? "The token has changed. Enter the new one: your entries are kept." : token && "That is not the token.");
  byId("sign-in").hidden = false;
  byId("score").hidden = byId("retry").hidden = true;
  byId("token").select();
  byId("token").focus();
}

// Fields

async function loadModel(signal) {
  const described = await call("model", signal);
  if (described.hash === model?.hash) return;
  const entered = entries();
  model = described;
  current = previous = null;
  const origin = model.simulated ? "Trained on simulated loans. " : "";
  byId("about").textContent = `${origin}Model: ${model.name}. Default means that ${model.outcome}. An empty field counts as a blank.`;
  fields.clear();
  byId("fields").replaceChildren(...model.columns.map(buildField));
  for (const [name, { input }] of fields) if (entered.has(name)) input.value = entered.get(name);
  showResults();
}

async function start(signal) {
  await loadModel(signal);
  byId("sign-in").hidden = byId("retry").hidden = true;
  byId("applicant").hidden = byId("score").hidden = false;
  say("");
}

function buildField(column, position) {
  const id = `field-${position}`;
  const options = (levels) => levels.map((level) => make("option", { value: level, textContent: level }));
  const isChoice = column.kind === "category" && !column.more_levels;
  const input = make(isChoice ? "select" : "input", { id, name: column.name });
  const entry = make("div", { className: "entry" });
  entry.append(input);
  if (isChoice) input.append(...options(["", ...column.levels, OTHER_LEVEL]));
  if (column.more_levels) {
    entry.appendChild(make("datalist", { id: `${id}-levels` })).append(...options(column.levels));
    input.setAttribute("list", `${id}-levels`);
  }
  if (column.kind === "date") input.type = "date";
  // A phone's numeric keyboard has no minus sign.
  if (column.kind === "number" && !column.signed) input.inputMode = "decimal";
  if (column.unit) entry.append(make("span", { className: "unit", id: `${id}-unit`, textContent: column.unit }));
  const label = make("label", { htmlFor: id, textContent: `${column.label} ` });
  const letters = (text) => text.toLowerCase().replace(/[\s_.-]/g, "");
  if (letters(column.name) !== letters(column.label)) label.append(make("small", { textContent: column.name }));
  const note = make("p", { className: "note", id: `${id}-note` });
  input.setAttribute("aria-describedby", `${id}-unit ${id}-note`);
  const box = make("div", { className: "field" });
  box.append(label, entry, note);
  fields.set(column.name, { column, box, input, note });
  annotate(fields.get(column.name));
  return box;
}

// Without a `reading` from the service, a field shows only its range.
function annotate({ column, box, input, note }, reading) {
  const { read_as, status = "ok", message } = reading ?? {};
  let text = column.kind === "number" && column.hint ? `In training: ${column.hint}` : "";
  if (reading && input.value && status !== "error") text = `Read as ${read_as ?? "blank"}`;
  box.dataset.status = status;
  input.ariaInvalid = status === "error" ? "true" : null;
  note.replaceChildren(text, make("span", { className: "message", textContent: message ?? "" }));
}

function entries() {
  return new Map([...fields].map(([name, { input }]) => [name, input.value.trim()]));
}

function loanOf(entered) {
  // The field shows a per cent sign, so a bare number in it is a percentage.
  const sign = (name, text) => (fields.get(name).column.unit === "%" && /\d\.?$/.test(text) ? "%" : "");
  return Object.fromEntries([...entered].map(([name, text]) => [name, text ? text + sign(name, text) : null]));
}

async function readFields(signal, blanksToo) {
  const readings = await call("read", signal, loanOf(entries()));
  for (const [name, field] of fields) {
    // A half-typed date has no value, and must not pass for a blank.
    if (field.input.validity.badInput) annotate(field, { status: "error", message: "Complete this date, or clear it." });
    else if (blanksToo || field.input.value) annotate(field, readings[name]);
  }
}

function focusOn(status) {
  const field = [...fields.values()].find(({ box }) => box.dataset.status === status);
  field?.input.focus();
  field?.box.scrollIntoView({ block: "nearest" });
  return field;
}

// Results

async function score(signal) {
  const { hash } = model;
  await loadModel(signal);
  if (model.hash !== hash) return say("", "The service has another model. Check the fields, and score again.");
  await readFields(signal, true);
  const unreadable = focusOn("error");
  if (unreadable) return say("", `Not scored: correct ${unreadable.column.label}.`);
  const entered = entries();
  current = { entered, answer: await call("score?reasons=true", signal, loanOf(entered)) };
  showResults();
  say(summary(current.answer));
  if (!focusOn("refer")) byId("result").focus();
}

function percent(share) {
  const nearCutoff = model.cutoff !== null && Math.abs(share - model.cutoff) < 0.001;
  return `${(100 * share).toFixed(nearCutoff || share < 0.01 ? 2 : 1)}%`;
}

function summary({ decision, default_probability, points }) {
  const verdict = decision ? `${decision[0].toUpperCase()}${decision.slice(1)}: ` : "";
  return `${verdict}${percent(default_probability)}, ${points} points`;
}

function fill(id, lines) {
  byId(id).replaceChildren(...lines.map((line) => make("li", { textContent: line })));
  return lines.length > 0;
}

function showResults() {
  const changes = [...fields]
    .filter(([name, { input }]) => previous && previous.entered.get(name) !== input.value.trim())
    .map(([name, { column, input }]) => `${column.label}: ${previous.entered.get(name) || "blank"} → ${input.value.trim() || "blank"}`);
  byId("previous").hidden = !fill("changes", changes);
  if (previous) byId("previous-score").textContent = summary(previous.answer);
  byId("result").hidden = !current;
  if (!current) return;
  const { answer } = current;
  const rule = model.cutoff === null ? "This model has no cut-off." : `The cut-off approves below ${percent(model.cutoff)}.`;
  byId("result").dataset.decision = answer.decision;
  byId("cutoff").textContent = answer.decision === "refer" ? `This score cannot be trusted: see the warnings. ${rule}` : rule;
  byId("probability").textContent = percent(answer.default_probability);
  for (const name of ["points", "grade", "decision"]) byId(name).textContent = answer[name] ?? "";
  const reasons = [1, 2, 3, 4].map((rank) => answer[`reason_${rank}`]).filter(Boolean);
  byId("reasons").parentElement.hidden = !fill("reasons", reasons);
  byId("unsendable").hidden = answer.reasons_sendable !== false || !reasons.length;
  byId("warnings").parentElement.hidden = !fill("warnings", answer.warnings?.split("; ") ?? []);
}

function withdrawResult() {
  previous = current ?? previous;
  current = null;
  showResults();
}

byId("applicant").addEventListener("input", ({ target }) => {
  withdrawResult();
  annotate(fields.get(target.name));
  if (!byId("sign-in").hidden) return;
  pending.abort();
  say(previous || byId("status").textContent ? "Changed: score again." : "");
});
byId("applicant").addEventListener("change", () => {
  if (byId("sign-in").hidden) attempt((signal) => readFields(signal, false));
});
byId("applicant").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(score, "Scoring…");
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  attempt(start, "Checking the token…");
});
byId("retry").addEventListener("click", () => attempt(start, "Loading…"));
attempt(start, "Loading…");
