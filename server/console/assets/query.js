import * as cm from "./codemirror.js";

const form = document.querySelector("form.query");
const textarea = form.elements.sql;

const clauses = "all and as asc between by case cast cross desc distinct else end except exists false from full group having ilike " +
  "in inner intersect is join left like limit not null offset on or order outer over qualify right select table then true " +
  "union using when where window with";
const reserved = new Set((clauses + " any array check collate column constraint create default do for into only primary " +
  "references to unique").split(" "));
const dialect = cm.SQLDialect.define({
  keywords: clauses + " filter partition interval nulls",
  builtin: "abs avg coalesce concat count date_trunc dense_rank greatest lag lead least length lower max median min nullif " +
    "rank replace round row_number substring sum trim upper",
  types: "bigint boolean decimal double integer timestamp varchar",
  backslashEscapes: form.dataset.dialect === "clickhouse",
});

const inSQL = (name) => (reserved.has(name) ? `"${name}"` : name);

// The list beside the editor is also what it completes from.
let tables = [];
function readTables() {
  tables = [...document.querySelectorAll("#tables [data-table]")].map((item) => ({
    label: item.dataset.table, apply: inSQL(item.dataset.table), type: "table", detail: "table", boost: 1,
    columns: [...item.querySelectorAll("[data-type]")].map(({dataset}) => (
      {label: dataset.insert, apply: inSQL(dataset.insert), type: "column", detail: dataset.type, boost: 2})),
  }));
}
readTables();

function completeNames(context) {
  const schema = Object.fromEntries(tables.map((table) => [table.label, {self: table, children: table.columns}]));
  return cm.schemaCompletionSource({dialect, schema})(context);
}

// A column needs no table before it. Those offered are of the tables that the query names, or of all until it names one.
function completeColumns(context) {
  const word = context.matchBefore(/[\p{L}\p{N}_.]*/u);
  if (word.text.includes(".") || /^\d/.test(word.text) || (!word.text && !context.explicit)) return null;
  if (/\b(from|join)\s+$/i.test(context.state.sliceDoc(0, word.from))) return null;
  const words = new Set(context.state.doc.toString().toLowerCase().match(/[\p{L}\p{N}_]+/gu));
  const named = tables.filter((table) => words.has(table.label));
  const columns = (named.length ? named : tables).flatMap((table) => table.columns);
  return {from: word.from, options: [...new Map(columns.map((column) => [column.label, column])).values()]};
}

const theme = cm.EditorView.theme({
  "&": {border: "1px solid var(--edge)", borderRadius: "6px", background: "var(--surface)", maxHeight: "60vh"},
  "&.cm-focused": {outline: "2px solid var(--accent)", outlineOffset: "2px"},
  ".cm-scroller": {font: "var(--code-size) / 1.6 var(--mono)", borderRadius: "6px"},
  ".cm-content, .cm-gutter": {minHeight: "11rem"},
  ".cm-content": {padding: ".5rem 0", caretColor: "var(--text)"},
  ".cm-gutters": {border: "0", background: "var(--sunken)", color: "var(--muted)"},
  ".cm-placeholder, .tok-comment": {color: "var(--muted)"},
  ".tok-keyword, .tok-typeName": {color: "var(--accent)"},
  ".tok-string": {color: "var(--good)"},
  ".tok-number, .tok-bool": {color: "var(--warn)"},
  ".cm-tooltip": {border: "1px solid var(--edge)", borderRadius: "6px", background: "var(--surface)", overflow: "hidden"},
  ".cm-tooltip.cm-tooltip-autocomplete > ul": {fontFamily: "var(--mono)", fontSize: "var(--code-size)"},
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": {padding: ".2rem .6rem"},
  ".cm-tooltip-autocomplete ul li[aria-selected]": {background: "var(--accent)", color: "var(--on-accent)"},
});

// In a shadow root, CodeMirror's styles are a constructed sheet, which the content security policy allows.
const host = Object.assign(document.createElement("div"), {className: "sql-editor"});
textarea.after(host);
const root = host.attachShadow({mode: "open", delegatesFocus: true});
const view = new cm.EditorView({
  root, parent: root, doc: textarea.value,
  extensions: [
    dialect.language, theme, cm.syntaxHighlighting(cm.classHighlighter), cm.lineNumbers(), cm.history(), cm.bracketMatching(),
    cm.closeBrackets(), cm.placeholder(textarea.placeholder), cm.EditorView.lineWrapping,
    cm.autocompletion({
      icons: false,
      override: [completeNames, cm.ifNotIn(["String", "LineComment", "BlockComment", "QuotedIdentifier"], completeColumns),
        cm.keywordCompletionSource(dialect, true)],
    }),
    // Tab takes a suggestion if one is showing. Otherwise it leaves the editor, as it does any input.
    cm.keymap.of([
      {key: "Mod-Enter", run: () => (form.requestSubmit(), true)}, {key: "Tab", run: cm.acceptCompletion},
      ...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap,
    ]),
    cm.EditorView.contentAttributes.of({
      "aria-label": "SQL", "aria-description": document.getElementById(textarea.getAttribute("aria-describedby"))?.innerText ?? "",
    }),
    cm.EditorView.updateListener.of((update) => update.docChanged && (textarea.value = update.state.doc.toString())),
  ],
});
textarea.hidden = true;

// After Back, the browser puts what was typed in the textarea.
addEventListener("pageshow", () => {
  if (textarea.value !== view.state.doc.toString()) view.dispatch({changes: {from: 0, to: view.state.doc.length, insert: textarea.value}});
});

// An unknown name is selected. The server counts characters, and the editor UTF-16 units.
const unknown = form.querySelector("[data-line]");
let unknownAt;
if (unknown) {
  const line = view.state.doc.line(Number(unknown.dataset.line));
  const offset = (characters) => line.from + [...line.text].slice(0, characters).join("").length;
  const start = unknown.dataset.column - 1;
  unknownAt = {from: offset(start), to: offset(start + Number(unknown.dataset.length)), doc: view.state.doc};
}
const end = view.state.doc.length;
view.dispatch({selection: {anchor: unknownAt?.from ?? end, head: unknownAt?.to ?? end}, scrollIntoView: true});
if (unknown || matchMedia("(pointer: fine)").matches || textarea.ariaInvalid) view.focus();

addEventListener("click", ({target}) => {
  const name = target.closest("[data-insert]")?.dataset.insert;
  if (!name) return;
  const mends = unknown?.contains(target) && unknownAt.doc === view.state.doc;
  if (mends) view.dispatch({selection: {anchor: unknownAt.from, head: unknownAt.to}});
  view.dispatch(view.state.replaceSelection(inSQL(name)));
  view.focus();
  if (mends) form.requestSubmit();
});

function narrowTables() {
  const text = document.querySelector("#table-search").value.trim().toLowerCase();
  for (const item of document.querySelectorAll("#tables [data-table]")) {
    item.hidden = ![...item.querySelectorAll("[data-insert]")].some(({dataset}) => dataset.insert.includes(text));
    item.open = text !== "" && !item.dataset.table.includes(text);
  }
}
document.querySelector("#table-search").addEventListener("input", narrowTables);

form.elements.release?.addEventListener("change", async ({target}) => {
  const release = target.value;
  const page = await fetchPage(location.pathname + "?" + new URLSearchParams({release})).catch(() => null);
  if (target.value !== release) return;
  document.querySelector("#tables").replaceChildren(...(page?.querySelector("#tables").childNodes ?? []));
  readTables();
  narrowTables();
});
