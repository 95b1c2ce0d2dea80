// Draws the shapes of report/shapes.py. A drawing calls `target(box, ...place)` for each region
// that can be pointed at, with its line in the shape's table or its cell in the grid.

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `11.5px ${getComputedStyle(document.body).fontFamily}`;
const widthOf = (labels) => Math.ceil(Math.max(...labels.map((label) => ruler.measureText(label).width)));
function shortened(label, room) {
  if (widthOf([label]) <= room + 0.5) return label;
  const letters = [...label].slice(0, 200);
  while (letters.length > 1 && widthOf([`${letters.join("")}…`]) > room) letters.pop();
  return `${letters.join("")}…`;
}

// Maps a range to pixels. What lies outside it stops at the edge.
function linear([low, high], from, to) {
  return (value) => from + (to - from) * Math.min(Math.max((value - low) / (high - low), 0), 1);
}
function box(x1, x2, y1, y2) {
  return { x: Math.min(x1, x2), y: Math.min(y1, y2), width: Math.abs(x2 - x1), height: Math.abs(y2 - y1) };
}
const rect = (name, place) => svg("rect", { class: name, ...place });
const path = (name, d) => svg("path", { class: name, d });
function text(x, y, anchor, label, more = {}) {
  return svg("text", { x, y, "text-anchor": anchor, ...more }, label);
}
const turned = (x, y, degrees) => ({ transform: `rotate(${degrees} ${x} ${y})` });

let nPictures = 0;
function picture(width, height, label) {
  const id = `hatch-${nPictures++}`;
  const tile = { id, width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  const stripes = svg("pattern", tile, svg("rect", { width: 1.7, height: 5, fill: "#fff" }));
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  const node = svg("svg", { class: "picture", role: "img", "aria-label": label, ...size }, stripes);
  return {
    node,
    add: (...parts) => filled(node, {}, parts),
    hatch: (place) => svg("rect", { ...place, fill: `url(#${id})` }),
  };
}

// Of ticks in their order along an axis, those whose labels do not run into each other.
function spaced(ticks, place, size = (label) => widthOf([label]) + 8) {
  let end = -Infinity;
  return ticks.filter(([value, label]) => {
    if (place(value) - size(label) / 2 < end) return false;
    end = place(value) + size(label) / 2;
    return true;
  });
}

function drawSteps(shape, width, height, target) {
  const { node, add, hatch } = picture(width, height, shape.name);
  const { table, bounds } = shape;
  const left = widthOf(shape.effect_ticks.map(([, label]) => label)) + 12;
  // Special and missing values stand to the right of the axis, each in a slot of its own.
  const apart = table.names.map((name, line) => ({ line, label: name.replace(/^\((?:special )?|\)$/g, "") })).slice(table.names.length - table.n_apart);
  const slot = apart.length && Math.min(Math.max(widthOf(apart.map(({ label }) => label)) + 8, 26), (0.45 * width) / apart.length);
  const right = width - 14 - slot * apart.length;
  const [top, floor] = [8, height - 40];
  const bottom = floor - Math.round(height / 8);
  const x = linear([bounds[0], bounds.at(-1)], left, right);
  const y = linear(shape.own_range, bottom - 6, top);
  for (const [value, label] of spaced(shape.effect_ticks, (value) => -y(value), () => 11)) {
    add(path("grid", `M${left} ${y(value)}H${width}`), text(left - 6, y(value) + 4, "end", label));
  }
  shape.density.forEach((share, k) => {
    const tall = share && Math.max(share * (floor - bottom), 1.5);
    add(rect("rows", box(x(shape.bars[k]), x(shape.bars[k + 1]), floor, floor - tall)));
  });
  const steps = shape.lines.map((line, k) => ({ line, from: x(bounds[k]), to: x(bounds[k + 1]), effect: shape.effects[k] }));
  apart.forEach(({ line, label }, k) => {
    const [middle, half] = [right + 14 + slot * (k + 0.5), Math.min(12, 0.35 * slot)];
    steps.push({ line, from: middle - half, to: middle + half, effect: table.effects[line], isApart: true });
    const isUpright = widthOf([label]) > slot;
    add(isUpright ? text(middle + 4, floor + 18, "start", label, turned(middle + 4, floor + 18, -90)) : text(middle, floor + 16, "middle", label));
  });
  const nSpecial = table.n_apart - table.has_missing;
  if (nSpecial && widthOf(apart.map(({ label }) => label)) <= slot) add(text(Math.min(right + 14 + (slot * nSpecial) / 2, width - widthOf(["special"]) / 2), floor, "middle", "special"));
  const seen = steps.filter((step) => step.line !== null);
  for (const { line, from, to } of table.low ? seen : []) {
    const band = box(from, to, y(table.low[line] ?? -Infinity), y(table.high[line] ?? Infinity));
    add(rect("band", band), table.thin[line] && hatch(band));
  }
  add(path("zero", `M${left} ${y(0)}H${width}`), path("tick", `M${left} ${floor}H${right}`));
  const strokes = { effect: "", "effect thin": "" };
  steps.forEach(({ line, from, to, effect, isApart }, k) => {
    const before = k && !isApart ? steps[k - 1].effect : effect;
    strokes[line === null || table.thin[line] ? "effect thin" : "effect"] += `M${from} ${y(before)}V${y(effect)}H${to}`;
  });
  add(Object.entries(strokes).map(([name, d]) => path(name, d)));
  add(seen.map(({ line, from, to, effect }) => table.edited?.[line] && rect("edited", box(from, to, y(effect) - 4, y(effect) + 4))));
  for (const [value, label] of spaced(shape.ticks, x)) {
    const middle = Math.min(x(value), right + 12 - widthOf([label]) / 2);
    add(path("tick", `M${x(value)} ${floor}v4`), text(middle, floor + 16, "middle", label));
  }
  const title = shape.axis ? `${shape.name} (${shape.axis})` : shape.name;
  add(text(width / 2, height - 5, "middle", widthOf([title]) > width ? shape.axis : title, { class: "strong" }));
  add(seen.map(({ line, from, to }) => target(box(from, to, top, floor), line)));
  return node;
}

function drawBars(shape, width, height, target) {
  const { table } = shape;
  const order = shape.lines.map((_, k) => k);
  const isLast = (k) => table.has_missing && shape.lines[k] === table.names.length - 1;
  if (!table.is_ordered) order.sort((a, b) => isLast(a) - isLast(b) || shape.effects[b] - shape.effects[a]);
  const pitch = Math.max(Math.min((height - 50) / order.length, height / 9), height / 17, 14);
  const [top, bottom] = [18, 18 + pitch * order.length];
  const { node, add, hatch } = picture(width, bottom + 24, shape.name);
  const left = Math.min(widthOf(shape.labels), 0.38 * width) + 10;
  const right = width - 48;
  const x = linear(shape.own_range, left, right);
  for (const [value] of shape.effect_ticks) add(path("grid", `M${x(value)} ${top}V${bottom}`));
  for (const [value, label] of spaced(shape.effect_ticks, x)) add(text(x(value), bottom + 16, "middle", label));
  add(text(width - 2, 11, "end", page.size_name));
  order.forEach((k, place) => {
    const [line, effect, middle] = [shape.lines[k], shape.effects[k], top + pitch * (place + 0.5)];
    const bar = box(x(0), x(effect), middle - 0.3 * pitch, middle + 0.3 * pitch);
    const share = shape.shares[k] < 0.005 ? "<1%" : `${fixed(100 * shape.shares[k], 0)}%`;
    add(
      rect(effect > 0 ? "up" : "down", bar),
      table.thin[line] && hatch(bar),
      table.edited?.[line] && rect("edited", { ...bar, width: Math.max(bar.width, 1) }),
      table.low && path("whisker", `M${x(table.low[line] ?? -Infinity)} ${middle}H${x(table.high[line] ?? Infinity)}`),
      svg("circle", { class: "clear", cx: x(effect), cy: middle, r: 2.2 }),
      text(left - 8, middle + 4, "end", shortened(shape.labels[k], left - 10), { class: "strong" }),
      text(width - 2, middle + 4, "end", share),
      target(box(0, width, middle - pitch / 2, middle + pitch / 2), line),
    );
  });
  add(path("zero", `M${x(0)} ${top}V${bottom}`));
  return node;
}

// The colour at a place from −1 to 1 on the heat maps' scale.
function heat(place) {
  const position = linear([-1, 1], 0, page.heat.length - 1)(place);
  const below = Math.min(Math.floor(position), page.heat.length - 2);
  const channels = [1, 3, 5].map((start) => {
    const [from, to] = [below, below + 1].map((k) => parseInt(page.heat[k].slice(start, start + 2), 16));
    return Math.round(from + (to - from) * (position - below));
  });
  return `rgb(${channels})`;
}

function drawGrid(shape, width, height, target) {
  const [ups, acrosses] = shape.marks;
  const left = Math.min(widthOf(ups), 0.26 * width) + 28;
  const [top, right] = [44, width - 4];
  const across = (right - left) / acrosses.length;
  // Levels, rectangles and special values each need room for a label.
  const isEachNamed = !shape.is_ordered[0] || shape.is_rectangles || shape.n_apart[0] > 1;
  const up = Math.max(Math.min((height - 60) / ups.length, 56), isEachNamed ? 13 : 0);
  const bottom = top + up * ups.length;
  const isSlanted = widthOf(acrosses) + 8 > (shape.is_ordered[1] && !shape.is_rectangles && shape.n_apart[1] < 2 ? Math.max(across, 70) : across);
  const room = isSlanted ? Math.min(widthOf(acrosses), 100) : Infinity;
  const whole = bottom + 42 + (isSlanted ? 0.7 * room : 0);
  const { node, add, hatch } = picture(width, whole, shape.name);
  const [x, y] = [(column) => left + across * (column + 0.5), (row) => bottom - up * (row + 0.5)];
  shape.effects.forEach((effects, row) => effects.forEach((effect, column) => {
    const cell = box(x(column - 0.5), x(column + 0.5), y(row - 0.5), y(row + 0.5));
    if (shape.counts[row][column]) {
      const isClear = shape.low && (shape.low[row][column] > 0 || shape.high[row][column] < 0);
      const hasValue = shape.is_rectangles && across >= 52;
      add(
        rect("cell", { ...cell, fill: heat(effect / shape.limit) }),
        shape.thin[row][column] && hatch(cell),
        hasValue && text(x(column), y(row) + 4, "middle", effectText(effect, 3), { class: Math.abs(effect) > 0.65 * shape.limit && !shape.thin[row][column] ? "value on-dark" : "value" }),
        isClear && svg("circle", { class: "clear", cx: hasValue ? cell.x + 5 : x(column), cy: y(row), r: Math.min(2.2, up / 7, across / 7) }),
      );
    }
    add(target(cell, row, column));
  }));
  const [firstUp, firstAcross] = shape.marks.map((labels, side) => labels.length - shape.n_apart[side]);
  add(
    shape.n_apart[0] && path("divide", `M${left} ${y(firstUp - 0.5)}H${right}`),
    shape.n_apart[1] && path("divide", `M${x(firstAcross - 0.5)} ${top}V${bottom}`),
    rect("frame", box(left, right, top, bottom)),
    shape.edited?.map((flags, row) => flags.map((isEdited, column) =>
      isEdited && rect("edited", box(x(column - 0.5), x(column + 0.5), y(row - 0.5), y(row + 0.5))))),
  );
  // From the last on, since special and missing values cannot be guessed from their neighbours.
  const numbered = (labels) => labels.map((label, k) => [k, label]).reverse();
  for (const [row, label] of spaced(numbered(ups), y, () => (isEachNamed ? 12 : 20))) {
    add(text(left - 6, y(row) + 4, "end", shortened(label, left - 28)));
  }
  for (const [column, label] of spaced(numbered(acrosses), (k) => -x(k), isSlanted ? () => 13 : undefined)) {
    const [at, level] = [x(column), bottom + 15];
    add(path("tick", `M${at} ${bottom}v3`));
    if (isSlanted) add(text(at + 3, level - 3, "end", shortened(label, room), turned(at + 3, level - 3, -45)));
    else add(text(Math.min(at, width - widthOf([label]) / 2), level, "middle", label));
  }
  const middle = (top + bottom) / 2;
  add(
    text(11, middle, "middle", shortened(shape.axes[0], 2 * middle), { class: "strong", ...turned(11, middle, -90) }),
    text((left + right) / 2, whole - 6, "middle", shortened(shape.axes[1], right - left), { class: "strong" }),
    colourKey(shape.limit, Math.max(right - 240, left), right),
  );
  return node;
}

function colourKey(limit, left, right) {
  const [nShades, x] = [41, linear([0, 1], left, right)];
  const shades = Array.from({ length: nShades }, (_, k) =>
    rect("cell", { ...box(x(k / nShades), x((k + 1) / nShades), 20, 30), fill: heat((2 * k) / (nShades - 1) - 1) }));
  return [
    shades,
    text(left, 14, "start", `≤ ${effectText(-limit, 3)}`),
    text(x(0.5), 14, "middle", page.is_ratio ? "×1" : "0"),
    text(right, 14, "end", `≥ ${effectText(limit, 3)}`),
  ];
}

const DRAW = { steps: drawSteps, bars: drawBars, grid: drawGrid };
