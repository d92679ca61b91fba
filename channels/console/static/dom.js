// Elements are only ever built from text nodes, so no message can become markup.

export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name || "div"), { className: classes.join(" ") });
  const { style, ...rest } = properties ?? {};
  Object.assign(element, rest);
  Object.assign(element.style, style);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const card = (title, ...children) => h("section.card", null, title && h("h2", null, title), ...children);
export const empty = (text) => h("p.empty", null, text);

export function table(headings, rows, otherwise) {
  if (!rows.length) return empty(otherwise);
  const cells = (row) => row.map((cell) => h("td", null, cell));
  const head = h("tr", null, headings.map((text) => h("th", null, text)));
  return h(".scroll", null, h("table", null, head, rows.map((row) => h("tr", null, cells(row)))));
}

export const when = (at) => new Date(at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const dollars = (usd) => `$${usd.toFixed(usd && usd < 0.1 ? 4 : 2)}`;
export const took = (us) => (us < 1e3 ? `${Math.round(us)} µs` : us < 1e6 ? `${(us / 1e3).toFixed(1)} ms` : `${(us / 1e6).toFixed(2)} s`);
export const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
