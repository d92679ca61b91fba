// Exits with an error unless Mermaid's parser accepts standard input.
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

globalThis.window = new JSDOM("").window;
const { default: mermaid } = await import("mermaid");
for (const chart of JSON.parse(readFileSync(0, "utf8"))) await mermaid.parse(chart);
