import { count } from "../format.js";
import { section, table } from "./layout.js";

/** A row for each cause of failure, the commonest first, and a column for each agent. */
export function causesSection(scores) {
  const failing = scores.filter((score) => Object.keys(score.failures).length);
  const total = (cause) => failing.reduce((sum, score) => sum + (score.failures[cause] ?? 0), 0);
  const causes = [...new Set(failing.flatMap((score) => Object.keys(score.failures)))];
  const columns = [
    { title: "Cause", kind: "name", cell: (cause) => cause },
    ...failing.map((score) => ({
      title: score.name,
      kind: "number",
      cell: (cause) => count(score.failures[cause]),
    })),
  ];
  const hint = "Episodes that failed with each cause. One episode may have several.";
  const rows = causes.sort((a, b) => total(b) - total(a));
  return rows.length > 0 && section({ title: "Why they failed", hint }, table(columns, rows));
}
