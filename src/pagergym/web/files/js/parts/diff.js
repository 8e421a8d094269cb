import { h } from "../dom.js";

const OPEN_FILES = 3;
const KINDS = { "+": "added", "-": "removed", "@": "hunk" };

/** A unified diff for each file. The first few are open. */
export function diffView({ files }) {
  const entries = Object.entries(files);
  if (!entries.length) return h("p.hint", "No file changed.");
  return entries.map(([name, diff], index) => file(name, diff, index < OPEN_FILES));
}

function file(name, diff, open) {
  const lines = diff
    .replace(/^--- .*\n\+\+\+ .*\n/, "")
    .replace(/\n$/, "")
    .split("\n");
  const tally = (sign) => lines.filter((line) => line.startsWith(sign)).length;
  const row = (line) => h("span", { class: KINDS[line[0]] }, `${line}\n`);
  return h(
    "details.diff",
    { open },
    h("summary", h("code", name), h("b.good", `+${tally("+")}`), h("b.bad", `−${tally("-")}`)),
    h("pre", lines.map(row)),
  );
}
