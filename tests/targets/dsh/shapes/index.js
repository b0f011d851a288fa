// The host half of a stand-in plugin that takes any of the shapes in shapes.toml.
// .ci/dsh-plugins fills in the shape, and puts the deleting code of fixtures/dsh_plugin beside this file.
import { randomUUID } from "node:crypto";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Deletion, Refusal } from "./host/deletion.js";
import { Routes } from "./host/routes.js";
import { Stores } from "./host/stores.js";

const shape = SHAPE;

export const inject = ["webServer", "connection", "sessions", "sessionPersistence", "workspaceRegistry"];

export function apply(ctx) {
  const stores = new Stores(ctx);
  const deletion = new Deletion(stores);
  const tickets = new Set();
  const trashOf = (id) => join(stores.home, "trash", encodeURIComponent(id).replaceAll(".", "_"));

  const actions = {
    ticket() {
      const ticket = randomUUID();
      tickets.add(ticket);
      return { ticket };
    },
    async remove({ target, ticket }) {
      if (shape.ticket && !tickets.delete(ticket)) throw new Refusal(400, "No ticket.");
      if (shape.refuses_loaded && stores.isLive(target)) throw new Refusal(409, "It is loaded.");
      if (shape.only_hides) return {};
      const { family } = await deletion.plan(target);
      if (!shape.stops) await deletion.refuseActive(target);
      for (const { id, directory } of shape.trash ? family : []) {
        cpSync(directory, join(trashOf(target), id), { recursive: true });
      }
      return { gone: (await deletion.erase(family)).deleted };
    },
    purge({ target }) {
      rmSync(trashOf(target), { recursive: true, force: true });
      return {};
    },
  };

  const routes = new Routes(ctx, deletion);
  for (const [name, action] of Object.entries(actions)) {
    routes.serve("POST", `/shapes/${name}`, async (request) => {
      const body = await routes.readJson(request);
      if (shape.rpc) return { type: "server-response", rpcId: body.rpcId, result: await resultOf(action, body.payload) };
      if (request.headers["x-shapes"] !== "1") throw new Refusal(403, "No header.");
      return action(body);
    });
  }
}

// In DSH's RPC a refusal has the status 200 too.
async function resultOf(action, payload) {
  try {
    return { ok: true, value: await action(payload) };
  } catch (error) {
    return { ok: false, error: { code: "shapes/refused", message: error.message, details: {} } };
  }
}
