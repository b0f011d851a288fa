// Puts the host into two states that its own protocol cannot reach on demand. It observes nothing.
export const inject = ["webServer", "connection", "sessions"];

export function apply(ctx) {
  const detachers = new Map();
  const actions = {
    unsaved(id) {
      ctx.sessions.create(id, { meta: { cwd: process.cwd() } });
    },
    hold(id) {
      const entry = ctx.sessions.store.get(id);
      detachers.set(id, entry.detach);
      entry.detach = undefined;
    },
    release(id) {
      const entry = ctx.sessions.store.get(id);
      if (entry) entry.detach = detachers.get(id);
    },
  };
  for (const [name, act] of Object.entries(actions)) {
    const handler = (request, response) => {
      const rejection = ctx.connection.requestRejection(request);
      if (!rejection) act(new URL(request.url, "http://host").searchParams.get("id"));
      response.writeHead(rejection ?? 204).end();
    };
    ctx.effect(() => ctx.webServer.register({ kind: "exact", path: `/wipecheck-probe.${name}`, handler }));
  }
}
