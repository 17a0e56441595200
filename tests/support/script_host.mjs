// Stands in for opencode or pi: node script_host.mjs <host> <script>.
// A line of stdin is [event, ...arguments]. A line of stdout is what came of it, or a call back.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [host, path] = process.argv.slice(2);
const script = await import(pathToFileURL(path));
const say = (value) => console.log(JSON.stringify(value));

function record(called) {
  return async (...values) => {
    if (process.env.HOST_FAILS?.includes(called)) throw new Error(`${called} is broken`);
    say({ called, values });
    return { data: { parentID: values[0].path?.id === "child" ? "one" : undefined } };
  };
}

let handlers = {};
let context = [];
if (host === "pi") {
  const sessionManager = { getSessionId: () => "one" };
  context = [{ cwd: process.cwd(), sessionManager, ui: { notify: record("notify") } }];
  script.default({ on: (name, handler) => (handlers[name] = handler), sendMessage: record("wake") });
} else {
  const session = { get: record("get"), prompt: record("prompt"), promptAsync: record("wake") };
  const client = { session, tui: { showToast: record("notify") } };
  handlers = await script.Tundish({ client, directory: process.cwd() });
}

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  const returned = await handlers[name](...values, ...context);
  say({ returned: returned ?? null, values });
}
