const page = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Strings become text nodes, so a user's names are never read as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}
function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}
const breakable = (name) => name.split(/(?<=_)/).map((part, k) => [k && html("wbr"), part]);
const numberCell = (text, more = "") => html("td", { class: `number ${more}` }, text);
function tableHead(labels, nText = 1) {
  const cells = labels.map((label, k) => html("th", k < nText ? {} : { class: "number" }, label));
  return html("thead", {}, html("tr", {}, cells));
}

// Making a format is slow, and a table uses the same few for all its cells.
const formats = new Map();
function fixed(value, decimals) {
  if (!formats.has(decimals)) {
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    formats.set(decimals, new Intl.NumberFormat("en-US", { ...digits, signDisplay: "negative" }));
  }
  return formats.get(decimals).format(value).replace("-", "−");
}
function significant(value, digits = 4) {
  if (!value || !Number.isFinite(value)) return fixed(value, 0);
  const power = Math.floor(Math.log10(Math.abs(value.toPrecision(digits))));
  if (power < -6 || power > 14) return value.toExponential(digits - 1).replace("-", "−");
  return fixed(value, Math.max(digits - 1 - power, 0));
}
function percent(share) {
  if (share > 0.9995) return "over 99.9%";
  return `${share < 0.01 ? significant(100 * share, 2) : fixed(100 * share, 1)}%`;
}
const countText = (count) => (count >= 100 || Number.isInteger(count) ? fixed(count, 0) : significant(count, 3));

// A score on the scale of the link, as the odds, the rate or the value that it stands for.
function scoreText(score, digits = 4) {
  if (page.is_ratio) return significant(Math.exp(score), digits);
  return page.decimals > 12 ? significant(score, digits) : fixed(score, Math.max(page.decimals + digits - 4, 0));
}
function effectText(effect, digits = 4) {
  const text = scoreText(effect, digits);
  return page.is_ratio ? `×${text}` : text.startsWith("−") ? text : `+${text}`;
}
const pointsText = (points) => (Number.isNaN(points) ? "?" : `${points > 0 ? "+" : ""}${fixed(points, 0)}`);
function intervalText(low, high) {
  return low === null || high === null ? "unknown" : `${effectText(low, 3)} to ${effectText(high, 3)}`;
}

// The terms and the calculator show the same class.
let shownOutput = 0;
const classChoices = document.querySelectorAll(".class-choice");
function onClassChange(redraw) {
  for (const choice of classChoices) choice.addEventListener("change", redraw);
}
onClassChange((event) => {
  shownOutput = event.target.selectedIndex;
  for (const choice of classChoices) choice.selectedIndex = shownOutput;
});
