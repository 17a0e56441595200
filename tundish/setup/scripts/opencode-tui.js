// Written by `tundish install opencode --wake`. #tundish
// Only a plugin of the terminal can see that /new has left a session, so this one tells the other.
export default {
  id: "tundish",
  async tui({ client, route, lifecycle }) {
    let told;
    const timer = setInterval(() => {
      const command = route.current.name === "home" ? "tundish.home" : "tundish.session";
      if (command === told) return;
      told = command;
      const body = { type: "tui.command.execute", properties: { command } };
      client.tui.publish({ body }).catch(() => {});
    }, 250);
    lifecycle.onDispose(() => clearInterval(timer));
  },
};
