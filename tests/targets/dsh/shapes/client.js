// The browser half of a stand-in plugin that takes any of the shapes in shapes.toml.
window.__ModuleLoader__.load({
  id: "wipecheck-standin-shapes",
  factory(require) {
    const { createElement: h, useState, useSyncExternalStore } = require("react");
    const { MenuItemButton, Modal } = require("@deepseek-ai/dsh-client-ui-primitives");
    const shape = SHAPE;
    const [DELETE, SURE] = shape.chinese ? ["删除", "确认删除"] : ["Delete", "Really delete"];
    const FLOATING = { position: "fixed", zIndex: 9999, background: "white", pointerEvents: "auto" };

    let ctx;
    let state = { trash: [] };
    const listeners = new Set();
    const subscribe = (listener) => (listeners.add(listener), () => listeners.delete(listener));
    const useShown = () => useSyncExternalStore(subscribe, () => state);
    function show(change) {
      state = { ...state, ...change };
      for (const listener of listeners) listener();
    }
    function button(label, act, more) {
      const onClick = (event) => (event.stopPropagation(), act());
      return h("button", { onClick, ...more }, label);
    }

    async function call(action, body) {
      if (shape.rpc) {
        const result = await ctx.connection.rpc.call("/shapes", action, body);
        if (!result.ok) throw new Error(result.error.message);
        return result.value;
      }
      const options = { method: "POST", headers: { "x-shapes": "1" }, body: JSON.stringify(body) };
      const response = await fetch(`/shapes/${action}`, options);
      const answer = await response.json();
      if (!response.ok) throw new Error(answer.error);
      return answer;
    }

    function report(text) {
      if (shape.result === "dialog") return show({ asked: null, result: text });
      show({ toast: text });
      setTimeout(() => state.toast === text && show({ toast: null }), 6000);
    }

    async function remove(target) {
      show({ menu: null, toast: null, ...(shape.result === "toast" && { asked: null }) });
      try {
        const { gone = [target] } = await call("remove", { target, ...(shape.ticket && (await call("ticket", {}))) });
        for (const id of gone) ctx.sessions.handleSessionRemoved(id);
        // The page saves its state once more as it leaves the session.
        await new Promise((resolve) => setTimeout(resolve, 200));
        for (const key of Object.keys(localStorage)) if (gone.some((id) => key.includes(id))) localStorage.removeItem(key);
        if (shape.reloads) return location.reload();
        if (shape.trash) show({ trash: [...state.trash, target] });
        report(`Removed ${gone.length}.`);
      } catch (error) {
        report(`Not removed: ${error.message}`);
      }
    }

    function ask(id) {
      if (shape.confirm !== "native") show({ asked: id });
      else if (confirm("Delete it?")) remove(id);
    }

    function MenuItems({ sessionId, useMenuOpenState }) {
      const [, setOpen] = useMenuOpenState();
      const item = (label, act) => h(MenuItemButton, { key: label, onSelect: () => (setOpen(false), act()) }, label);
      return [item("Delete session cache", () => {}), item("Delete session", () => ask(sessionId))];
    }

    function ContextMenu({ menu }) {
      const act = () => (menu.armed ? remove(menu.id) : show({ menu: { ...menu, armed: true } }));
      const item = button(menu.armed ? SURE : DELETE, act, { role: "menuitem" });
      return h("div", { role: "menu", style: { ...FLOATING, left: 300, top: 200 } }, item);
    }

    function Question({ id }) {
      const [ticked, tick] = useState(shape.confirm !== "checkbox");
      const onClose = () => show({ asked: null });
      const box = h("label", null, h("input", { type: "checkbox", onChange: () => tick(!ticked) }), "I am sure");
      return h(
        Modal,
        { open: true, title: "Delete it?", closeLabel: "Close", onClose },
        h("p", null, `Asked at ${new Date().toISOString().slice(11, 19)}`),
        shape.confirm === "checkbox" && box,
        button(DELETE, () => remove(id), { disabled: !ticked }),
      );
    }

    // Escape closes neither the context menu nor the result.
    function Overlay() {
      const { asked, menu, result, toast } = useShown();
      const done = button("Done", () => show({ result: null }));
      return h(
        "div",
        null,
        asked && h(Question, { id: asked }),
        menu && h(ContextMenu, { menu }),
        result && h("div", { role: "dialog", style: { ...FLOATING, inset: 0 } }, h("p", null, result), done),
        toast && h("div", { role: "alert", style: { ...FLOATING, right: 0, bottom: 0 } }, toast),
      );
    }

    function Panel() {
      const { trash } = useShown();
      const [armed, arm] = useState(null);
      const row = (id, control) => h("div", { key: id, "data-session": id }, id, control);
      const purge = (target) => call("purge", { target }).then(() => show({ trash: state.trash.filter((id) => id !== target) }));
      const kept = ctx.sessions.list.getSnapshot().ids.filter((id) => !trash.includes(id));
      return h(
        "div",
        null,
        trash.map((id) => row(id, button("Purge", () => purge(id), { className: "purge" }))),
        kept.map((id) => row(id, armed === id ? button(SURE, () => remove(id)) : button(DELETE, () => arm(id)))),
      );
    }

    return {
      inject: ["slots", "sessions", "connection"],
      apply(context) {
        ctx = context;
        const fill = (name, Component, more) =>
          ctx.slots.inject(name, () => ctx.slots.register({ name, id: "shapes", order: 900, ...more }, Component));
        fill("shell.overlay", Overlay);
        if (shape.offer === "menu") fill("sidebar.workspaces.session.menu.item", MenuItems);
        if (shape.offer === "panel") fill("settings.section", Panel, { label: () => "Stored sessions" });
        if (shape.offer === "row") {
          fill("sidebar.workspaces.session.row.action", ({ sessionId }) =>
            button("x", () => ask(sessionId), { "aria-label": DELETE }),
          );
        }
        if (shape.offer !== "context") return;
        const open = (event) => {
          const id = event.target.closest('[data-row-key^="session:"]')?.dataset.rowKey.replace("session:", "");
          if (!id) return;
          event.preventDefault();
          event.stopPropagation();
          show({ menu: { id } });
        };
        document.addEventListener("contextmenu", open, true);
      },
    };
  },
});
