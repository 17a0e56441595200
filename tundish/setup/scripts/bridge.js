import { execFile } from "node:child_process";

// A fault in here must not cost the person their prompt.
function guarded(handler) {
  return async (...values) => {
    try {
      return await handler(...values);
    } catch {}
  };
}

// Gives an event to a command, with no shell. Shows the reply's notice and returns its text.
const run = guarded(async ([program, ...words], options, event, show) => {
  const output = await new Promise((resolve) => {
    const child = execFile(program, words, options, (_, output) => resolve(output));
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  });
  const { text, notice } = JSON.parse(output);
  if (notice) guarded(show)(notice);
  return text;
});

// Adds to a session's events what other hosts say of themselves.
class Conversation {
  #source = "startup";
  #wasKeptGoing = false;

  async atWork(event, show) {
    const text = await this.#ask({ ...event, source: this.#source }, show);
    if (text) this.#source = undefined;
    return text;
  }

  async atStop(event, show) {
    const text = await this.#ask({ ...event, stop_hook_active: this.#wasKeptGoing }, show);
    if (text) this.#wasKeptGoing = true;
    return text;
  }

  // For a failure or an end, where no reply counts.
  tell(event) {
    return this.#ask(event, () => {});
  }

  resume() {
    this.#wasKeptGoing = false;
  }

  forget() {
    this.#source ??= "compact";
  }

  #ask(event, show) {
    return run(HOOK, { timeout: HOOK_TIMEOUT_MS }, event, show);
  }
}

// One wait at a time. If the host is killed, the waiting process notices and ends by itself.
class Waker {
  #controller;

  async wait(event, show) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    const text = WAKER && (await run(WAKER, { signal }, event, show));
    return !signal.aborted && text;
  }

  cancel() {
    this.#controller?.abort();
  }
}
