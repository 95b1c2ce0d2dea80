// Scores a row from the model's look-up tables, by the same rule as Python.

const { columns, outputs, typical, examples, further, baseline, card } = page.calculator;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(?::([0-5]\d(?:\.\d+)?))?)?$/;
const SECONDS_A_DAY = 86400;
const ADVICE = {
  number: "Type a number such as 1234.5, with no commas.",
  duration: "Type a number of days, such as 1.5.",
  date: "Type a date such as 2024-12-31, or 2024-12-31 18:30.",
  exposure: "Type a number that is not negative.",
  offset: "Type a number such as −0.5.",
};

// NaN if the text could be misread.
function readValue(kind, typed) {
  const entry = typed.trim().replace("−", "-");
  if (kind === "date") {
    const [, day, time = "00:00", seconds = 0] = entry.match(DATE) ?? [];
    const date = new Date(`${day}T${time}Z`);
    // JavaScript would take 30 February for a day in March.
    return date.toJSON()?.startsWith(day) ? date / 1000 + Number(seconds) : NaN;
  }
  if (kind === "number" && /^-?inf$/.test(entry)) return entry === "inf" ? Infinity : -Infinity;
  const value = NUMBER.test(entry) ? Number(entry) : NaN;
  if (kind === "exposure" && value < 0) return NaN;
  return kind === "duration" ? value * SECONDS_A_DAY : value;
}

// A bin includes its upper edge.
function readCode(column, typed) {
  if (column.levels) return Number(typed);
  if (!typed.trim()) return column.missing_code;
  const value = readValue(column.kind, typed);
  if (Number.isNaN(value)) return NaN;
  return new Map(column.exact).get(value) ?? column.edges.filter((edge) => edge < value).length;
}

function effectOf(lookUp, codes) {
  if (!lookUp) return 0;
  const [first, second] = lookUp.features.map((index) => codes[index]);
  if (!lookUp.cells) return lookUp.effects[first] ?? NaN;
  return lookUp.effects[lookUp.cells[0][first]]?.[lookUp.cells[1][second]] ?? NaN;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const logistic = (score) => 1 / (1 + Math.exp(-score));

// The classes' probabilities, in logarithms until the end so that none overflows.
function probabilities(scores) {
  const logLogistic = (score) => Math.min(score, 0) - Math.log1p(Math.exp(-Math.abs(score)));
  const logs = page.rule === "softmax" ? scores : scores.map(logLogistic);
  const shares = logs.map((value) => Math.exp(value - Math.max(...logs)));
  return shares.map((share) => share / sum(shares));
}

const fields = {};
function field(key, column) {
  const about = { "aria-label": column.name };
  if (column.levels) {
    const names = [...column.levels, "(missing)", "(a level not seen in training)"];
    fields[key] = html("select", about, names.map((name, code) => html("option", { value: code }, name)));
  } else {
    const placeholder = key in further ? "" : "(missing)";
    fields[key] = html("input", { ...about, placeholder, autocomplete: "off", spellcheck: "false" });
  }
  return [fields[key], html("small")];
}
function remark(key, isInvalid, words) {
  fields[key].setAttribute("aria-invalid", isInvalid);
  fields[key].nextSibling.textContent = words;
}

// A line of the build-up. Its `show` fills in the numbers.
function buildUpLine(name, value, attributes = {}) {
  const [bar, effectCell, totalCell] = [html("i"), numberCell(""), numberCell("")];
  const pointsCell = card && numberCell("");
  const valueCell = html("td", {}, value);
  const swing = html("td", { class: "wide-only" }, !attributes.class && html("div", { class: "swing" }, bar));
  const node = html("tr", attributes, html("th", {}, name), valueCell, swing, effectCell, totalCell, pointsCell);
  function show(effect, total, largest) {
    effectCell.textContent = effect === null ? "" : Number.isNaN(effect) ? "?" : effectText(effect);
    totalCell.textContent = Number.isNaN(total) ? "?" : scoreText(total);
    bar.className = effect > 0 ? "up" : "down";
    bar.style.width = `${Math.min((50 * Math.abs(effect)) / largest, 50) || 0}%`;
  }
  return { node, valueCell, pointsCell, show };
}

const columnName = (column) => column.name + (column.kind === "duration" ? " (days)" : column.is_zoned ? " (UTC)" : "");
const startLine = buildUpLine("Start", card ? `${page.start_name}; base points` : page.start_name, { class: "total" });
const termLines = page.terms.map((term, number) => {
  const [index] = term.features;
  if (term.is_pair) return buildUpLine(termLink(number), "");
  return buildUpLine([termLink(number), columnName(columns[index]).slice(term.name.length)], field(index, columns[index]));
});
// A column that acts only through pairs still needs a field.
const pairedLines = Object.entries(columns).filter(([index]) => !(index in fields))
  .map(([index, column]) => buildUpLine(columnName(column), field(index, column), { class: "paired" }));
const furtherLines = Object.entries(further).map(([role, name]) => buildUpLine(name === role ? name : `${name} (${role})`, field(role, { name })));
const head = tableHead(["Term", "Value", "", page.effect_name, `${page.running_name} so far`, ...(card ? ["Points"] : [])], 3);
head.querySelectorAll("th")[2].className = "wide-only";
const allLines = [startLine, ...termLines, ...pairedLines, ...furtherLines];
byId("build-up").classList.toggle("with-points", Boolean(card));
byId("build-up").append(head, html("tbody", {}, allLines.map((line) => line.node)));

function readCodes() {
  return Object.fromEntries(Object.entries(columns).map(([index, column]) => {
    const code = readCode(column, fields[index].value);
    const special = !column.levels && code > column.missing_code && "A special value.";
    const isNew = column.new_codes.includes(code);
    const notes = [special, isNew && "No training row had this: it gets the average effect."];
    const words = Number.isNaN(code) ? ADVICE[column.kind] : notes.filter(Boolean).join(" ");
    remark(index, Number.isNaN(code), words);
    return [index, code];
  }));
}

function readFurtherEffects() {
  return Object.keys(further).map((role) => {
    const value = readValue(role, fields[role].value);
    remark(role, Number.isNaN(value), Number.isNaN(value) ? ADVICE[role] : "");
    return role === "exposure" ? Math.log(value) : value;
  });
}

// Whether the row falls where the term's picture shows thin data.
function isThin(shape, codes) {
  if (!shape) return false;
  const sides = shape.table.sides ?? [shape.table];
  const [first, second] = sides.map((side, k) => side.line_of_code[codes[shape.features[k]]]);
  return Boolean(shape.type === "grid" ? shape.thin[first]?.[second] : shape.table.thin[first]);
}

function showBuildUp(codes, effects) {
  const largest = Math.max(...effects.slice(0, termLines.length).map((effect) => Math.abs(effect) || 0));
  let total = outputs[shownOutput].intercept;
  startLine.show(null, total, largest);
  [...termLines, ...furtherLines].forEach((line, k) => line.show(effects[k], (total += effects[k]), largest));
  const entered = (index) => fields[index].selectedOptions?.[0].text ?? (fields[index].value.trim() || "(missing)");
  page.terms.forEach((term, number) => {
    const { node, valueCell } = termLines[number];
    if (term.is_pair) valueCell.replaceChildren(html("span", { class: "muted" }, term.features.map(entered).join(" × ")));
    node.querySelector(".tag")?.remove();
    if (isThin(term.shapes[shownOutput], codes)) node.firstChild.append(html("span", { class: "tag caution" }, "thin data"));
  });
}

function showRescaling(scores, shares) {
  const hasOwn = page.rule === "rescaled_odds";
  const parts = scores.map(hasOwn ? logistic : Math.exp);
  const labels = ["Class", "Start", page.running_name, hasOwn && "Odds ÷ (1 + odds)", "Probability"];
  const lines = page.classes.map((name, k) => html("tr", {},
    html("th", {}, name),
    numberCell(scoreText(outputs[k].intercept)),
    numberCell(scoreText(scores[k])),
    hasOwn && numberCell(significant(parts[k])),
    html("td", { class: "number", "data-value": shares[k] }, percent(shares[k]))));
  const sums = ["", hasOwn && "", significant(sum(parts)), "100%"].filter((cell) => cell !== false);
  lines.push(html("tr", { class: "muted" }, html("th", {}, "Sum"), sums.map((cell) => numberCell(cell))));
  byId("rescaling").append(tableHead(labels.filter(Boolean)), html("tbody", {}, lines));
}

function showSurvival(score) {
  const chances = baseline.map(([, hazard]) => Math.exp(-hazard * Math.exp(score)));
  const cells = chances.map((chance) => html("td", { class: "number", "data-value": chance }, chance < 0.001 ? "< 0.1%" : percent(chance).replace("over", ">")));
  byId("survival").append(
    html("caption", {}, `The chance of still being free of the event, at times in the unit of “${page.time_name}”`),
    tableHead(baseline.map(([time]) => `At ${time}`), 0),
    html("tbody", {}, html("tr", {}, cells)),
  );
}

function showPrediction(scores) {
  const example = examples[byId("row-choice").selectedIndex - 1];
  const [score] = scores;
  let [label, value, words] = [page.prediction_name, page.is_ratio ? Math.exp(score) : score, scoreText(score)];
  if (page.classes.length > 2) {
    const shares = probabilities(scores);
    showRescaling(scores, shares);
    [label, value] = [`Probability of “${page.classes[shownOutput]}”`, shares[shownOutput]];
  } else if (page.classes.length) {
    value = logistic(score);
  } else if (baseline.length) {
    showSurvival(score);
  }
  byId("prediction").append(
    label,
    html("strong", { "data-value": value }, page.classes.length ? percent(value) : words),
    example ? html("span", { class: "muted" }, `Observed: ${example.observed}`) : "",
  );
}

function showPoints(codes) {
  const points = card.terms.map((lookUp) => effectOf(lookUp, codes));
  const total = card.intercept + sum(points);
  startLine.pointsCell.textContent = fixed(card.intercept, 0);
  termLines.forEach((line, k) => (line.pointsCell.textContent = pointsText(points[k])));
  byId("reasons").replaceChildren();
  if (Number.isNaN(total)) return;
  byId("prediction").prepend("Points", html("strong", { class: "points", "data-points": total }, fixed(total, 0)));
  const reasons = reasonsOf(card, codes).map(({ name, lost }, k) =>
    [k ? ", " : "", html("strong", { "data-lost": lost }, breakable(name)), ` (${fixed(lost, 0)})`]);
  filled(byId("reasons"), {}, reasons.length ? ["Most points were lost to ", reasons, "."] : ["No term cost this row any points."]);
}

function scoreRow() {
  const [codes, furtherEffects] = [readCodes(), readFurtherEffects()];
  const effects = outputs.map((output) => [...output.terms.map((lookUp) => effectOf(lookUp, codes)), ...furtherEffects]);
  const scores = outputs.map((output, k) => output.intercept + sum(effects[k]));
  showBuildUp(codes, effects[shownOutput]);
  byId("prediction").replaceChildren();
  byId("rescaling").replaceChildren();
  byId("survival").replaceChildren();
  if (scores.some(Number.isNaN)) byId("prediction").append("No prediction: correct the value that is marked in red.");
  else showPrediction(scores);
  if (card) showPoints(codes);
}

function pickRow() {
  const values = examples[byId("row-choice").selectedIndex - 1]?.values ?? { exposure: "1", offset: "0", ...typical };
  for (const [key, entry] of Object.entries(fields)) entry.value = values[key];
  scoreRow();
}

filled(byId("row-choice"), {}, [
  html("option", {}, "A typical row"),
  examples.map((_, k) => html("option", {}, `Training example ${k + 1}`)),
  html("option", { hidden: "" }, "Your row"),
]);
byId("row-choice").addEventListener("change", pickRow);
byId("build-up").addEventListener("input", () => {
  byId("row-choice").selectedIndex = examples.length + 1;
  scoreRow();
});
onClassChange(scoreRow);
pickRow();
