// One bridge: its heading, its tabs, and the events that they all listen to.

import { get, listen } from "../api.js";
import { chip, coalesced, h, put } from "../dom.js";
import { alarms } from "./alarms.js";
import { damage } from "./damage.js";
import { live } from "./live.js";
import { models } from "./models.js";
import { report } from "./report.js";
import { sensors } from "./sensors.js";
import { upload } from "./upload.js";

const TABS = { live, damage, alarms, report, sensors, models, upload };

export async function bridge({ me, signal }, id, tab = "live", ...rest) {
  const path = `/structures/${id}`, events = new EventTarget(), state = h("span");
  const [structure, overview] = await Promise.all([get(path), get(`${path}/state`)]);
  const on = (name, handle) => events.addEventListener(name, (event) => handle(/** @type {CustomEvent} */ (event).detail));
  const showState = coalesced(async () => put(state, chip((await get(`${path}/state`).catch(() => overview)).state)));
  const context = { id, path, structure, overview, signal, on, role: me.role, isAdmin: me.role === "admin" };
  const content = await (TABS[tab] ?? live)(context, ...rest);
  on("alarm", showState);
  if (overview.state === "no data") on("readings", showState);
  listen(`${path}/events`, signal, (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail })));
  document.title = `${structure.name || id} · spansense`;
  const links = Object.keys(TABS).filter((name) => context.isAdmin || name !== "upload").map((name) =>
    h("a", { href: `#/bridge/${id}/${name}`, "aria-current": name === tab && "page" }, name[0].toUpperCase() + name.slice(1)));
  return h(".stack",
    h(".row.screen", h("a", { href: "#/" }, "Bridges"), "/", h("h1", structure.name || id), put(state, chip(overview.state))),
    h("nav", links),
    content);
}
