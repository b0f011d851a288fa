// DSH 0.2.1-rc.2 cannot resolve one import of its workspace controller, and would start without workspaces.
const { registerHooks } = require("node:module");

const PICKER = "@deepseek-ai/dsh-host-directory-picker";

registerHooks({
  resolve(specifier, context, next) {
    if (specifier !== PICKER || !context.parentURL?.includes("/dsh-api-workspace-controller/")) {
      return next(specifier, context);
    }
    const [packages] = context.parentURL.split("/dsh-web-app/");
    const url = `${packages}/dsh-host-directory-picker-browse/node_modules/${PICKER}/lib/index.js`;
    return { url, format: "module", shortCircuit: true };
  },
});
