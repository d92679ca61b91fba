import { dollars, empty, h, took, when } from "./dom.js";

// `columns` are {label, parts: [[series, value]]}; a series is an index into the palette.
export function bars(columns, format) {
  const totals = columns.map((column) => column.parts.reduce((total, [, value]) => total + value, 0));
  const top = Math.max(...totals);
  if (!top) return empty("Nothing yet.");
  const stack = (column, index) =>
    h(".column", { title: `${column.label}: ${format(totals[index])}` },
      column.parts.map(([series, value]) => h(`.series${series % 6}`, { style: { height: `${(100 * value) / top}%` } })));
  return h(".chart", null,
    h(".axis", null, format(top)),
    h(".columns", null, columns.map(stack)),
    h(".axis.ends", null, h("span", null, columns[0].label), h("span", null, columns.at(-1).label)));
}

export const legend = (names) => h(".legend", null, names.map((name, index) => h("span", null, h(`i.series${index % 6}`), name)));

export function waterfall(turn) {
  const spans = turn.trace.toSorted((a, b) => a[2] - b[2]);
  const done = Math.max(0, ...spans.map(([, , start, length]) => start + length));
  if (turn.running_us) spans.push(["running", turn.activity, done, turn.running_us - done]);
  const whole = turn.running_us ?? done;
  const row = ([stage, subject, start, length]) =>
    h(".span", null,
      h("span.name", null, stage, subject && h("small", null, subject)),
      h(".track", null, h(`.bar.${stage}`, { style: { left: `${(99 * start) / whole}%`, width: `${(99 * length) / whole}%` } })),
      h("span.time", null, took(length)));
  const outcome = turn.outcomes?.at(-1);
  const facts = outcome
    ? [outcome.classification.task ?? "chat", outcome.fault ?? outcome.reason, dollars(turn.outcomes.reduce((t, o) => t + (o.cost ?? 0), 0))]
    : [];
  if (turn.score) facts.push(`score ${turn.score.value.toFixed(2)}`);
  return h("section.card.turn", null,
    h(".line", null, h("strong", null, turn.question || "(no text)"), h(`span.badge.${turn.running_us ? "live" : "plain"}`, null, took(whole))),
    h("p.faint", null, [turn.sender, turn.at ? when(turn.at) : "running", ...facts].join(" · ")),
    spans.map(row));
}
