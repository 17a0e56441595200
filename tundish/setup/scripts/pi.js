export default function (pi) {
  const conversation = new Conversation();
  const waker = new Waker();

  // pi has no subagents of its own: an extension makes one by running pi from pi.
  const isSubagent = `TUNDISH_IN_PI_${process.ppid}` in process.env;
  process.env[`TUNDISH_IN_PI_${process.pid}`] = "1";

  function on(name, handler) {
    const describe = (event, ctx) => ({
      hook_event_name: name,
      session_id: ctx.sessionManager.getSessionId(),
      agent_id: isSubagent ? `${process.pid}` : undefined,
      cwd: ctx.cwd,
      prompt: event.prompt,
      outcome: event.outcome,
      is_last_turn: event.toolResults?.length === 0,
    });
    const showIn = (ctx) => (notice) => ctx.ui.notify(notice, "info");
    pi.on(name, guarded((event, ctx) => handler(describe(event, ctx), showIn(ctx), event)));
  }

  const message = (content, display = false) => ({ customType: "tundish", content, display });

  const goOnWith = (text, { entries }) => ({
    entries: [...entries, { type: "custom_message", ...message(text) }],
    continue: true,
  });

  const wake = guarded(async (fields, show) => {
    const text = await waker.wait(fields, show);
    if (text) await pi.sendMessage(message(text, true), { triggerTurn: true, deliverAs: "steer" });
  });

  on("before_agent_start", async (fields, show) => {
    waker.cancel();
    conversation.resume();
    const text = await conversation.atWork(fields, show);
    if (text) return { message: message(text) };
  });

  on("turn_end", async (fields, show, event) => {
    const text = await conversation.atWork(fields, show);
    if (text) return goOnWith(text, event);
  });

  on("agent_before_settle", async (fields, show, event) => {
    const text = await conversation.atStop(fields, show);
    if (text) return goOnWith(text, event);
    wake(fields, show);
  });

  on("agent_settled", async (fields, show, { aborted }) => {
    if (!aborted) return;
    await conversation.tell(fields);
    wake(fields, show);
  });

  on("session_shutdown", async (fields, show, { reason }) => {
    waker.cancel();
    if (reason !== "reload") await conversation.tell(fields);
  });

  pi.on("session_compact", () => conversation.forget());
}
