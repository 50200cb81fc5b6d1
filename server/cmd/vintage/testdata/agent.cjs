// An agent on the protocol's official TypeScript client. It calls every tool, and prints what it got as JSON.
// Its arguments are a URL and a token, or a command line.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main([target, ...args]) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: "Bearer " + args[0] } } })
      : new StdioClientTransport({ command: target, args, env: process.env }),
  );
  const call = async (name, input) => {
    const result = await client.callTool({ name, arguments: input });
    return result.isError ? { error: result.content[0].text } : result.structuredContent;
  };
  const got = {
    tools: (await client.listTools()).tools.map((tool) => tool.name).sort(),
    found: (await call("search_tables", { search: "takings" })).tables,
    columns: (await call("describe_table", { table: "sales" })).table.columns.map((column) => column.name),
    query: await call("query", { sql: "SELECT id, amount FROM sales ORDER BY id DESC", limit: 1 }),
    measure: await call("measure", { model: "sales", measures: ["revenue"] }),
    status: await call("status"),
  };
  const draft = await call("save_draft", { origin: "derived", body: { name: "large", sql: "SELECT id FROM sales WHERE amount > 1" } });
  got.draft = draft.error ?? draft.review_url;
  if (!draft.error) {
    got.preview = (await call("preview_draft", { draft: draft.draft })).rows;
    got.plan = (await call("plan", { drafts: [draft.draft] })).state;
  }
  await client.close();
  console.log(JSON.stringify(got));
}

main(process.argv.slice(2));
