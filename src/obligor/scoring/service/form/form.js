// Column names and levels are users' text, so they only ever become text nodes and values.
const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const inputs = new Map();

function call(path, options = {}) {
  const token = byId("token").value;
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  return fetch(path, { ...options, headers });
}

function fill(id, lines) {
  byId(id).replaceChildren(...lines.map((line) => make("li", { textContent: line })));
}

async function start() {
  const response = await call("model");
  byId("sign-in").hidden = response.ok;
  fill("problems", !response.ok && byId("token").value ? ["That is not the token."] : []);
  if (!response.ok) return;
  const model = await response.json();
  const origin = model.simulated ? "Trained on simulated loans. " : "";
  byId("about").textContent = `${origin}Model: ${model.name}. Default means that ${model.outcome}. An empty field counts as a blank.`;
  model.columns.forEach((column, position) => {
    const input = make("input", { name: column.name, placeholder: column.hint });
    const choices = make("datalist", { id: `levels-${position}` });
    choices.append(...column.levels.map((level) => make("option", { value: level })));
    if (column.levels.length) input.setAttribute("list", choices.id);
    const label = make("label", { textContent: column.name });
    label.append(input);
    byId("fields").append(label, choices);
    inputs.set(column.name, input);
  });
  byId("applicant").hidden = false;
}

async function score() {
  const loan = Object.fromEntries([...inputs].map(([name, input]) => [name, input.value.trim() || null]));
  inputs.forEach((input) => input.removeAttribute("aria-invalid"));
  const response = await call("score?reasons=true", { method: "POST", body: JSON.stringify(loan) });
  const answer = await response.json();
  if (!response.ok) {
    const problems = Array.isArray(answer.detail) ? answer.detail : [{ msg: answer.detail, loc: [] }];
    problems.forEach((problem) => inputs.get(problem.loc[1])?.setAttribute("aria-invalid", "true"));
    return fill("problems", problems.map((problem) => problem.msg));
  }
  byId("probability").textContent = `${(100 * answer.default_probability).toFixed(1)}%`;
  for (const name of ["points", "grade", "decision"]) byId(name).textContent = answer[name] ?? "–";
  const reasons = [1, 2, 3, 4].map((rank) => answer[`reason_${rank}`]).filter(Boolean);
  for (const [id, lines] of [["reasons", reasons], ["warnings", answer.warnings?.split("; ") ?? []]]) {
    fill(id, lines);
    byId(id).parentElement.hidden = !lines.length;
  }
  byId("result").hidden = false;
  byId("result").scrollIntoView({ block: "nearest" });
}

function attempt(action) {
  return (event) => {
    event?.preventDefault();
    // A result must never stand beside values that it was not computed from.
    byId("result").hidden = true;
    fill("problems", []);
    action().catch(() => fill("problems", ["The service did not answer."]));
  };
}

byId("sign-in").addEventListener("submit", attempt(start));
byId("applicant").addEventListener("submit", attempt(score));
byId("applicant").addEventListener("input", () => (byId("result").hidden = true));
attempt(start)();
