// Alarms that need attention, the timeline, and the limits in force.

import { get, page, post } from "../api.js";
import { card, chip, empty, form, h, loaded, table } from "../dom.js";
import { moment, number } from "../format.js";

const PAGE = 100;

/** An element with the newest entries of a list, and a button for each further page. */
function paged(path, query, render) {
  let pages = 1;
  const list = loaded(async () => {
    const entries = [];
    let hasOlder = true;
    for (let k = 0; k < pages && hasOlder; k++) {
      const found = await page(path, { ...query, limit: PAGE, before: entries.at(-1)?.id });
      entries.push(...found.entries);
      ({ hasOlder } = found);
    }
    const onclick = () => ((pages += 1), list.refresh());
    return [await render(entries), hasOlder && h("button", { onclick }, "Show older")];
  });
  return list;
}

export function activeAlarms({ path, role, on }) {
  const notes = new Map(); // What is being typed outlives a refresh.
  function entry(alarm) {
    const { id, level, name, message, start, cleared, acknowledged, doubt } = alarm;
    if (!notes.has(id)) notes.set(id, h("input", { required: true, placeholder: "Note", "aria-label": "Note", maxlength: 2000 }));
    async function acknowledge() {
      await post(`${path}/alarms/${id}/acknowledge`, { note: notes.get(id).value });
      notes.delete(id);
      list.refresh();
    }
    return h(`.alarm.stack.${level}`,
      h(".row", chip(level), h("b", name), doubt && chip("in doubt")),
      h("p.small", message),
      h("p.small.muted", `${moment(start)} · ${cleared ? "cleared" : "open"}`, acknowledged && " · acknowledged"),
      !acknowledged && role !== "viewer" && form(".row", "Acknowledge", acknowledge, notes.get(id)));
  }
  const note = h("input", { required: true, placeholder: "Note", "aria-label": "Note on all", maxlength: 2000 });
  async function forAll() {
    const [{ id: seen }] = await get(`${path}/timeline`, { limit: 1 });
    return form(".row", "Acknowledge all that are over", async () => {
      await post(`${path}/alarms/acknowledge`, { note: note.value, seen });
      list.refresh();
    }, note);
  }
  const list = paged(`${path}/alarms`, { state: "active" }, async (alarms) => {
    const typing = document.activeElement, isMany = alarms.filter((each) => each.cleared).length > 5;
    const shown = [isMany && role !== "viewer" && (await forAll()), alarms.map(entry)];
    requestAnimationFrame(() => list.contains(typing) && typing instanceof HTMLElement && typing.focus());
    return alarms.length ? shown : empty("No alarm needs attention.");
  });
  on("alarm", list.refresh);
  return list;
}

export async function alarms(bridge) {
  const timeline = paged(`${bridge.path}/timeline`, {}, (events) => {
    const rows = events.map((each) =>
      [moment(each.time), `#${each.alarm}`, chip(each.level), each.event,
        each.by ? [h("b", `${each.by}: `), each.note] : [each.message, each.note && h(".small.muted", each.note)]]);
    return table(["time", "alarm", "level", "event", ""], rows, "No alarm has been raised.");
  });
  const limits = loaded(async () => {
    const rows = Object.entries(await get(`${bridge.path}/limits`)).map(([name, limit]) => [
      name,
      limit.sensor ?? (limit.check ? `utilisation of ${limit.check}` : `probability of damage: ${limit.damage}`),
      limit.direction,
      ...[limit.warning, limit.critical].map((value) => (value === null ? "" : number(value))),
    ]);
    return table(["limit", "on", "", "warning", "critical"], rows);
  });
  bridge.on("alarm", timeline.refresh);
  const units = h("p.small.muted", "Limits on real sensors are in their own units, and on virtual ones in SI.");
  return h(".wall",
    h(".stack", card("Timeline", timeline), card("Limits", limits, units)),
    card("Needing attention", activeAlarms(bridge)));
}
