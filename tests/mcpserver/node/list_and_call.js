// Usage: node list_and_call.js SDK URL TOKEN. Prints what that TypeScript SDK saw, as JSON.
const [sdk, url, token] = process.argv.slice(2);

async function load() {
  if (sdk !== "1") return import("@modelcontextprotocol/client");
  return {
    ...(await import("@modelcontextprotocol/sdk/client/index.js")),
    ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
  };
}

const { Client, StreamableHTTPClientTransport } = await load();
const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
const client = new Client(
  { name: "typescript", version: "1" },
  { capabilities: { elicitation: { url: {} } }, ...(sdk === "2-auto" && { versionNegotiation: { mode: "auto" } }) },
);
const offer = Promise.withResolvers();
client.setRequestHandler(sdk === "1" ? ElicitRequestSchema : "elicitation/create", ({ params }) => {
  offer.resolve(params.url);
  return { action: "decline" };
});
const transport = new StreamableHTTPClientTransport(new URL(url), {
  requestInit: { headers: { Authorization: `Bearer ${token}` } },
});
await client.connect(transport);

const mail = { to: ["bob@example.test"], subject: `From SDK ${sdk}`, body: "Hello" };
const seen = {
  version: transport.protocolVersion,
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  whoami: (await client.callTool({ name: "whoami" })).structuredContent,
  action: (await client.callTool({ name: "enqueue_send_email", arguments: mail })).structuredContent,
  offered: await offer.promise,
};
console.log(JSON.stringify(seen));
await client.close();
