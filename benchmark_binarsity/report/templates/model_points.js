// A row's reasons, by the rule of models/scorecard/reasons.py.

const N_REASONS = 4;
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);

// For each of a column's ordinary codes, the points that the row would gain by taking it.
function gainsOf(card, index, codes, without) {
  const own = card.terms.filter((lookUp) => lookUp !== without && lookUp?.features.includes(index));
  const total = (row) => sum(own.map((lookUp) => effectOf(lookUp, row)));
  const [now, changed] = [total(codes), { ...codes }];
  return card.ordinary[index].map((code) => total(Object.assign(changed, { [index]: code })) - now);
}

// The most that the row would gain if both of a pair's columns changed.
function jointGain(card, pair, codes) {
  const [rows, columns] = pair.features.map((index, side) => {
    const byCell = new Map();
    gainsOf(card, index, codes, pair).forEach((gain, k) => {
      const cell = pair.cells[side][card.ordinary[index][k]];
      byCell.set(cell, Math.max(gain, byCell.get(cell) ?? -Infinity));
    });
    return [...byCell];
  });
  const gains = rows.flatMap(([row, first]) => columns.map(([column, second]) => first + second + pair.effects[row][column]));
  return largest(gains) - effectOf(pair, codes);
}

// The terms that cost the row most, each with the points that it lost.
function reasonsOf(card, codes) {
  const alone = (index) => Math.max(largest(gainsOf(card, index, codes)), 0);
  const losses = card.reasons.map(({ name, features }) => {
    if (features.length === 1) return { name, lost: alone(features[0]) };
    const pair = card.terms.find((lookUp) => lookUp?.cells && features.every((index) => lookUp.features.includes(index)));
    return { name, lost: pair ? jointGain(card, pair, codes) - sum(features.map(alone)) : 0 };
  });
  return losses.filter(({ lost }) => lost > 0).sort((a, b) => b.lost - a.lost).slice(0, N_REASONS);
}
