export const Tundish = async ({ client, directory }) => {
  const sessions = new Map();
  const waker = new Waker(); // for the session that was last at work
  let newest; // the id of that session, or of one that has been opened since
  let isAtHome = false; // After /new the terminal shows no session, and opencode has made none.
  const show = (message) => client.tui.showToast({ body: { message, variant: "info" } });

  async function find(id) {
    if (!sessions.has(id)) {
      const { parentID } = (await client.session.get({ path: { id } })).data;
      sessions.set(id, { id, isSubagent: Boolean(parentID), conversation: new Conversation() });
    }
    return sessions.get(id);
  }

  const describe = (session, name) => ({
    hook_event_name: name,
    session_id: session.id,
    agent_id: session.isSubagent ? session.id : undefined,
    cwd: directory,
  });

  function atWork(session, name, prompt) {
    session.conversation.resume();
    return session.conversation.atWork({ ...describe(session, name), prompt }, show);
  }

  const tell = (session, name) => session.conversation.tell(describe(session, name));

  // Without the last prompt's settings, a session in Plan mode would go on as Build.
  const request = (session, part, more) => ({
    path: { id: session.id },
    body: { ...session.settings, parts: [{ type: "text", ...part }], ...more },
  });

  const wake = guarded(async (session) => {
    const text = await waker.wait(describe(session, "session.idle"), show);
    if (!text) return;
    if (isAtHome) {
      newest = (await client.session.create({ body: {} })).data.id;
      await client.tui.publish({
        body: { type: "tui.session.select", properties: { sessionID: newest } },
      });
    }
    await client.session.promptAsync(request({ ...session, id: newest }, { text }));
  });

  return {
    "chat.message": guarded(async ({ sessionID }, { message, parts }) => {
      if (parts.some((part) => part.metadata?.tundish)) return;
      const session = await find(sessionID);
      const { id: messageID, agent, model, system, tools, format } = message;
      session.settings = { agent, model, variant: model?.variant, system, tools, format };
      session.isSummarizing = false;
      if (!session.isSubagent) {
        waker.cancel();
        newest = sessionID;
      }
      const typed = parts.filter((part) => !part.synthetic).map((part) => part.text);
      const text = await atWork(session, "chat.message", typed.join(""));
      const id = `${parts.at(-1)?.id ?? `prt_${messageID}`}-tundish`; // Parts go in order of id.
      if (text) parts.push({ id, sessionID, messageID, type: "text", text, synthetic: true });
    }),

    "tool.execute.after": guarded(async ({ sessionID }, result) => {
      const text = result && (await atWork(await find(sessionID), "tool.execute.after"));
      if (!text) return;
      // An MCP tool's result has yet to be cut to size, and may lose its end.
      if (Array.isArray(result.content)) result.content.unshift({ type: "text", text });
      else result.output += `\n\n${text}`;
    }),

    "experimental.text.complete": guarded(async ({ sessionID }) => {
      const session = await find(sessionID);
      if (session.isSummarizing) return;
      const event = describe(session, "experimental.text.complete");
      const text = await session.conversation.atStop(event, show);
      const part = { text, synthetic: true, metadata: { tundish: true } };
      if (text) await client.session.prompt(request(session, part, { noReply: true }));
    }),

    "experimental.session.compacting": guarded(async ({ sessionID }) => {
      (await find(sessionID)).isSummarizing = true;
    }),

    event: guarded(async ({ event: { type, properties } }) => {
      const { sessionID, info, command } = properties;
      const session = sessions.get(sessionID ?? info?.id);
      if (command?.startsWith("tundish.")) isAtHome = command === "tundish.home";
      if (type === "session.created" && !info.parentID) newest = info.id;
      if (["session.error", "session.deleted"].includes(type) && session) await tell(session, type);
      if (type === "session.compacted" && session) {
        session.isSummarizing = false;
        session.conversation.forget();
      }
      if (type === "session.idle" && session?.settings && !session.isSubagent) wake(session);
    }),

    dispose: guarded(async () => {
      waker.cancel();
      await Promise.all([...sessions.values()].map((session) => tell(session, "dispose")));
    }),
  };
};
