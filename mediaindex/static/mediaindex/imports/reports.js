// Renders the API's report on an import, as a preview or as its result.
import { createElement } from "../operating/calls.js";

const STATUS_LABELS = { matched: "Indexed", queued: "Not indexed yet", unmatched: "No such file" };
const METADATA_FIELDS = ["title", "identifier", "collection", "year"];

const formatCount = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const capitalise = (text) => text[0].toUpperCase() + text.slice(1);

function renderSummary(text, { isPreview, hasWarnings }) {
  const tone = hasWarnings ? "warning" : isPreview ? "" : "success";
  return createElement(
    "p",
    `notice ${tone}`,
    isPreview ? "Nothing is imported yet. This would give: " : "Imported: ",
    text,
  );
}

function renderList(heading, lines, total = lines.length) {
  if (!total) return [];
  const more =
    total > lines.length ? [`And ${(total - lines.length).toLocaleString("en")} more.`] : [];
  const items = [...lines, ...more].map((line) => createElement("li", "", line));
  return [
    createElement(
      "section",
      "",
      createElement("h3", "", heading),
      createElement("ul", "scrolls", ...items),
    ),
  ];
}

function renderTable(headings, rows) {
  if (!rows.length) return [];
  const renderRow = (tag, cells) =>
    createElement("tr", "", ...cells.map((cell) => createElement(tag, "", cell ?? "")));
  const body = createElement("tbody", "", ...rows.map((cells) => renderRow("td", cells)));
  const table = createElement(
    "table",
    "list",
    createElement("thead", "", renderRow("th", headings)),
    body,
  );
  const scroller = Object.assign(createElement("div", "scrolls", table), { tabIndex: 0 });
  return [
    createElement("section", "", createElement("h3", "", "Sample of the rows as stored"), scroller),
  ];
}

function renderLayout({ name, encoding_label, encoding_is_guess, columns }, unrecognisedLabel) {
  const guess = encoding_is_guess
    ? " That is a guess: if letters below look wrong, choose another encoding."
    : "";
  const badges = columns.map(({ heading, field }) =>
    createElement(
      "span",
      `badge ${field ? "accent" : ""}`,
      `${heading} → ${field ?? unrecognisedLabel}`,
    ),
  );
  return createElement(
    "section",
    "",
    createElement(
      "p",
      "",
      `Read ${name ?? "the file"} as `,
      createElement("strong", "", encoding_label ?? "a workbook"),
      `.${guess}`,
    ),
    createElement("p", "chips", ...badges),
  );
}

export function renderMetadataReport(report, { isPreview }) {
  const { described, waiting, waiting_rows, problem_count, problems, rows } = report;
  const fields = METADATA_FIELDS.filter((name) => rows.some(({ values }) => name in values));
  const details = [...new Set(rows.flatMap(({ values }) => Object.keys(values.details)))];
  const summary =
    `${formatCount(described, "film")} described; ${formatCount(waiting, "row")} kept for films that aren’t indexed yet.` +
    (problem_count ? ` ${formatCount(problem_count, "row")} to look at.` : "");
  const hasWarnings =
    problem_count || report.encoding_is_guess || waiting_rows[0]?.status === "unmatched";
  return [
    renderSummary(summary, { isPreview, hasWarnings }),
    renderLayout(report, "detail"),
    ...renderTable(
      ["Line", "File", "Film", ...fields.map(capitalise), ...details],
      rows.map(({ line, file, status, values }) => {
        const ownDetails = new Map(Object.entries(values.details));
        return [
          line,
          file,
          STATUS_LABELS[status],
          ...fields.map((name) => values[name]),
          ...details.map((name) => ownDetails.get(name)),
        ];
      }),
    ),
    ...renderList(
      "Rows to look at",
      problems.map(({ line, cause }) => `Line ${line}: ${cause}.`),
      problem_count,
    ),
    ...renderList(
      "Rows kept for later",
      waiting_rows.map(
        ({ line, file, status }) =>
          `Line ${line}: ${file} (${STATUS_LABELS[status].toLowerCase()})`,
      ),
      waiting,
    ),
  ];
}

function renderReplaceOption({ id, name, label_count, is_replaced, is_same_path }) {
  const checkbox = Object.assign(createElement("input", ""), {
    type: "checkbox",
    name: "replaces",
    value: id,
    checked: is_replaced,
    disabled: is_same_path,
  });
  return createElement(
    "label",
    "switch",
    checkbox,
    `Replace import ${id} (${name}, ${formatCount(label_count, "label")})`,
  );
}

export function renderLabelReport(
  { labels, films, unchanged, notes, earlier_imports, files, rows },
  { isPreview },
) {
  const summary =
    `${formatCount(labels, "label")} on ${formatCount(films, "film")}` +
    (unchanged ? `; ${formatCount(unchanged, "label")} had been imported before.` : ".");
  const isContradicted = earlier_imports.some(
    (each) => each.contradiction_count && !each.is_replaced,
  );
  const formatSpan = (row) =>
    row.is_background
      ? "Elsewhere"
      : row.end_s === null
        ? "Whole film"
        : `${row.start_s} – ${row.end_s} s`;
  return [
    renderSummary(summary, {
      isPreview,
      hasWarnings: isContradicted || files.some((file) => file.encoding_is_guess),
    }),
    ...renderList("Notes", notes),
    ...(isPreview ? earlier_imports.map(renderReplaceOption) : []),
    ...(files.length
      ? [
          createElement(
            "div",
            "stack scrolls",
            ...files.map((file) => renderLayout(file, "ignored")),
          ),
        ]
      : []),
    ...renderTable(
      ["Film", "Span", "Concept", "Answer", "Tag", "Group"],
      rows.map((row) => [
        row.film,
        formatSpan(row),
        row.concept,
        row.present ? "Present" : "Absent",
        row.tag,
        row.group,
      ]),
    ),
  ];
}
