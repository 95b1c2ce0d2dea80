// Shows one term at a time on a screen, and all of them on paper.

const PAPER_WIDTH = 680, BESIDE_TABLE = 290; // in pixels, on A4
// On paper, a longer table than this is left out unless the model is a small one.
const MOST_PRINTED_LINES = 24;
const OPEN_LINES = 12;

const hasThin = (shape) => (shape.type === "grid"
  ? shape.thin.some((row, i) => row.some((isThin, j) => isThin && shape.counts[i][j]))
  : shape.table.thin.includes(true));
const linesOf = (shape) => (shape.type === "grid" ? shape : shape.table);
const isSurvival = page.rule === "hazard";
const meanText = (mean) => (mean === null ? "–" : page.classes.length ? percent(mean) : significant(mean));

// A region's name and numbers in a line of text.
function describeRegion(shape, ...place) {
  const isGrid = shape.type === "grid";
  const source = linesOf(shape);
  const own = (key) => place.reduce((values, k) => values[k], source[key]);
  const name = isGrid
    ? place.map((k, side) => `${shape.axes[side]}: ${shape.table.sides[side].brief_names[k]}`).join("; ")
    : source.brief_names[place[0]];
  const interval = source.low ? ` (${intervalText(own("low"), own("high"))})` : "";
  const rows = `${page.size_name.toLowerCase()}: ${countText(own("counts"))}${own("thin") ? ", which is few" : ""}`;
  const parts = [
    `${page.effect_name.toLowerCase()} ${effectText(own("effects"), 3)}${interval}`,
    source.edited && own("edited") && "set by hand",
    source.points && `points: ${pointsText(own("points"))}`,
    rows,
  ];
  return [html("strong", {}, name), parts.map((part) => part && ` · ${part}`)];
}

function keyOf(shape) {
  const hasBand = Boolean(shape.low ?? shape.table.low);
  const items = {
    steps: [["effect", page.effect_name], hasBand && ["band", `${page.level} interval`], ["rows", "Where the rows lie"]],
    bars: [hasBand && ["whisker", `${page.level} interval`]],
    grid: [
      hasBand && ["clear", `Clearly ${page.is_against_base ? "differs from the base" : "has an effect"}, by its ${page.level} interval`],
      shape.counts?.some((row) => row.includes(0)) && ["blank", "No rows"],
    ],
  }[shape.type];
  if (hasThin(shape)) items.push(["thin", `${shape.type === "steps" ? "Dotted or hatched: thin" : "Thin"} data`]);
  if (linesOf(shape).edited) items.push(["edited", "Set by hand"]);
  const nHidden = shape.type === "bars" ? shape.table.names.length - shape.lines.length : 0;
  return html("p", { class: "caption key" },
    items.map((item) => item && html("span", {}, html("i", { class: item[0] }), item[1])),
    nHidden && html("span", {}, `${nHidden} weaker groups are not drawn.`));
}

function regionTable({ table }) {
  const isBase = (line) => table.is_base?.[line];
  const events = (means) => (line) => (means[line] === null ? "–" : countText(+(means[line] * table.measured[line]).toPrecision(6)));
  const columns = [
    [page.effect_name, (line) => effectText(table.effects[line])],
    table.low && [`${page.level} interval`, (line) => (isBase(line) ? "–" : intervalText(table.low[line], table.high[line])), "interval"],
    table.points && ["Points", (line) => pointsText(table.points[line])],
    table.woe && ["WoE", (line) => (table.woe[line] === null ? "–" : fixed(table.woe[line], 2))],
    [page.size_name, (line) => countText(table.counts[line])],
    table.exposure && ["Exposure", (line) => countText(table.exposure[line])],
    isSurvival ? ["Events", events(table.observed)] : ["Observed", (line) => meanText(table.observed[line])],
    isSurvival ? ["Expected", events(table.fitted)] : ["Fitted", (line) => meanText(table.fitted[line])],
  ].filter(Boolean);
  const tag = (label, kind = "") => [" ", html("span", { class: `tag ${kind}` }, label)];
  const lines = table.names.map((region, line) => html("tr", {},
    html("td", {}, region, isBase(line) && tag("base"), table.thin[line] && tag("thin"), table.edited?.[line] && tag("edited", "edited")),
    columns.map(([, cell, kind = ""]) => numberCell(cell(line), `${kind} ${table.thin[line] ? "thin" : ""}`))));
  // Levels go from the highest effect down, as in the chart.
  if (!table.is_ordered) lines.unshift(...lines.splice(0, lines.length - table.has_missing).reverse());
  return html("table", {}, tableHead(["Value", ...columns.map(([label]) => label)]), html("tbody", {}, lines));
}

function cellTable(shape) {
  const [ups, acrosses] = shape.table.sides.map((side) => side.names);
  const lines = ups.map((name, row) => html("tr", {}, html("th", {}, name),
    shape.effects[row].map((effect, column) => {
      const isEdited = shape.edited?.[row][column];
      const points = shape.points ? ` (${pointsText(shape.points[row][column])})` : "";
      return numberCell(`${isEdited ? "† " : ""}${effectText(effect)}${points}`, isEdited ? "edited" : shape.thin[row][column] ? "thin" : "");
    })));
  const corner = `${shape.axes[0]} ↓ ${shape.axes[1]} →`;
  return html("table", { class: "matrix" }, tableHead([corner, ...acrosses]), html("tbody", {}, lines));
}

const cellNote = (shape) => ["Italics mark cells with thin data or none.", shape.points && "Points are in brackets.", shape.edited && "A dagger (†) marks what was set by hand."].filter(Boolean).join(" ");

function termLink(number) {
  const { name } = page.terms[number];
  return number < page.n_drawn ? html("a", { href: `#term-${number + 1}`, "data-term": number }, breakable(name)) : name;
}

// Against a base, the average effect is not "no effect", so scoring by hand needs its value.
function otherValues(number, output) {
  const lookUp = page.calculator.outputs[output].terms[number];
  if (!lookUp) return null;
  const note = (kinds, effect) => html("p", { class: "caption other" }, `For ${kinds}, the effect is ${effectText(effect)}.`);
  if (lookUp.cells) return note("a value that is not in the grid", lookUp.effects.at(-1).at(-1));
  const { new_codes: codes, missing_code: missing, levels, special } = page.calculator.columns[lookUp.features[0]];
  const kinds = codes.map((code) => (code === missing ? "a missing value" : levels ? "a level not seen in training" : `the code ${special[code - missing - 1]}`));
  return kinds.length && note(kinds.join(" or "), lookUp.effects[codes[0]]);
}

// All that is said of a term above its picture.
function termWords(number, output) {
  const term = page.terms[number];
  const whose = page.classes.length > 2 && html("span", { class: "muted" }, ` for “${page.classes[output]}”`);
  const { iv } = term.shapes[output] ? linesOf(term.shapes[output]) : {};
  const information = iv && ` · information value ${fixed(iv.flat().reduce((total, part) => total + part, 0), 3)}`;
  const links = term.related.map((other, k) => [k ? ", " : "", termLink(other)]);
  const lead = term.is_pair
    ? "Read it with its columns’ own effects: "
    : "This is not the column’s whole effect. It also acts through ";
  return [
    html("h3", {}, breakable(term.name), whose, term.tags.map(([severity, label]) => html("span", { class: `tag ${severity}` }, label))),
    html("p", { class: "caption standing" }, `Term ${number + 1} of ${page.terms.length} · typical effect ${term.size}${whose ? ", averaged over the classes" : ""}`, information),
    html("p", { class: "sentence" }, term.sentences[output] ?? "It has no effect on this class."),
    term.cut_texts[output] && html("p", { class: "cuts" }, term.cut_texts[output]),
    links.length && html("p", { class: "caption related" }, lead, links, "."),
    page.is_against_base && otherValues(number, output),
  ];
}

function screenTerm(number, output, width) {
  const shape = page.terms[number].shapes[output];
  const section = html("section", { class: "term" }, termWords(number, output));
  if (!shape) return section;
  const readout = html("p", { class: "readout" }, html("span", { class: "muted" }, "Point at the chart, or tap it, for the numbers."));
  function target(place, ...region) {
    const area = rect("target", place);
    area.addEventListener("pointerenter", () => {
      section.querySelector(".pointed")?.classList.remove("pointed");
      area.classList.add("pointed");
      readout.replaceChildren(...describeRegion(shape, ...region));
    });
    return area;
  }
  const isGrid = shape.type === "grid";
  const totals = isSurvival
    ? `Events are those of the region’s ${page.measured_rows}. The expected number allows for their follow-up and the other terms.`
    : `Observed and fitted are means over the region’s ${page.measured_rows}, so they include the other terms.`;
  const note = isGrid ? cellNote(shape) : `${totals} A dash means too few rows.${shape.table.woe ? " WoE is the weight of evidence." : ""}`;
  const table = html("details", {}, html("summary", {}, "Table"),
    html("div", { class: "scroll" }, isGrid ? cellTable(shape) : regionTable(shape)),
    html("p", { class: "caption" }, note));
  table.open = isGrid ? shape.is_rectangles : shape.table.names.length <= OPEN_LINES;
  const height = width < 500 ? 280 : 340;
  return filled(section, {}, [DRAW[shape.type](shape, width, height, target), keyOf(shape), readout, table, curveFigure(number, width, height - 40)]);
}

function paperTerm(number, output) {
  const shape = page.terms[number].shapes[output];
  const isGrid = shape.type === "grid";
  const nLines = isGrid ? shape.effects.length : shape.table.names.length;
  const hasTable = page.is_small || (!isGrid && nLines <= MOST_PRINTED_LINES);
  // A grid, or a table with points, needs the whole width.
  const isBeside = hasTable && !isGrid && !shape.table.points;
  const [width, height] = isBeside ? [BESIDE_TABLE, 170] : [PAPER_WIDTH, hasTable ? 190 : isGrid ? 270 : 220];
  const figure = html("div", {}, DRAW[shape.type](shape, width, height, () => null), keyOf(shape));
  return html("section", { class: hasTable && nLines > MOST_PRINTED_LINES ? "term long" : "term" },
    termWords(number, output),
    isBeside ? html("div", { class: "beside" }, figure, regionTable(shape)) : figure,
    hasTable && !isBeside && (isGrid ? [cellTable(shape), html("p", { class: "caption" }, cellNote(shape))] : regionTable(shape)),
    curveFigure(number, PAPER_WIDTH, 170));
}

let shownTerm = 0;
function showTerm(number = shownTerm) {
  shownTerm = byId("term-choice").selectedIndex = number;
  const [holder, list] = [byId("term"), byId("term-list")];
  if (!holder.clientWidth) return; // hidden, or on paper
  holder.replaceChildren(screenTerm(number, shownOutput, holder.clientWidth));
  byId("previous").disabled = number === 0;
  byId("next").disabled = number === page.n_drawn - 1;
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const link = filled(list.children[number], { "aria-current": "true" }, []);
  const lowest = link.offsetTop + link.offsetHeight + 8 - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), link.offsetTop - 8);
}

function goToTerm(number) {
  for (const section of document.querySelectorAll("#model, #filing")) section.hidden = false;
  showTerm(number);
  const { top } = byId("term-card").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("term-card").scrollIntoView();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-term]");
  if (link) goToTerm(Number(link.dataset.term));
});
function followAddress() {
  const number = location.hash.match(/^#term-(\d+)$/)?.[1] - 1;
  if (number >= 0 && number < page.n_drawn) goToTerm(number);
}
addEventListener("hashchange", followAddress);
byId("term-choice").addEventListener("change", (event) => showTerm(event.target.selectedIndex));
byId("previous").addEventListener("click", () => showTerm(shownTerm - 1));
byId("next").addEventListener("click", () => showTerm(shownTerm + 1));
byId("anyway")?.firstChild.addEventListener("click", () => goToTerm(0));
byId("print-filing")?.addEventListener("click", () => {
  byId("only-filing").checked = true;
  print();
});
onClassChange(() => showTerm());
addEventListener("resize", () => {
  // A phone also resizes when its address bar slides away, which should not close a table.
  if (byId("term").querySelector("svg")?.width.baseVal.value !== byId("term").clientWidth) showTerm();
});
addEventListener("beforeprint", () => {
  const sections = page.terms.slice(0, page.n_drawn).flatMap((term, number) =>
    term.shapes.flatMap((shape, output) => (shape ? [paperTerm(number, output)] : [])));
  byId("printed-terms").replaceChildren(...sections);
});
showTerm();
followAddress();
