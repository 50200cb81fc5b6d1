// The parts of CodeMirror that assets/query.js uses. build.sh bundles them.
export {acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap, ifNotIn} from "@codemirror/autocomplete";
export {defaultKeymap, history, historyKeymap} from "@codemirror/commands";
export {keywordCompletionSource, schemaCompletionSource, SQLDialect} from "@codemirror/lang-sql";
export {bracketMatching, syntaxHighlighting} from "@codemirror/language";
export {EditorView, keymap, lineNumbers, placeholder} from "@codemirror/view";
export {classHighlighter} from "@lezer/highlight";
