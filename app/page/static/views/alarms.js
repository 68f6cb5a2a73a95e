// Alarms that need attention, the timeline, and the limits in force.

import { get, post } from "../api.js";
import { card, chip, empty, form, h, loaded, table } from "../dom.js";
import { moment, number } from "../format.js";

export function activeAlarms({ path, role, on }) {
  const notes = new Map(); // What is being typed outlives a refresh.
  function entry(alarm) {
    const { id, level, name, message, start, cleared, acknowledged } = alarm;
    if (!notes.has(id)) notes.set(id, h("input", { required: true, placeholder: "Note", "aria-label": "Note", maxlength: 2000 }));
    async function acknowledge() {
      await post(`${path}/alarms/${id}/acknowledge`, { note: notes.get(id).value });
      notes.delete(id);
      list.refresh();
    }
    return h(`.alarm.stack.${level}`,
      h(".row", chip(level), h("b", name)),
      h("p.small", message),
      h("p.small.muted", `${moment(start)} · ${cleared ? "cleared" : "open"}`, acknowledged && " · acknowledged"),
      !acknowledged && role !== "viewer" && form(".row", "Acknowledge", acknowledge, notes.get(id)));
  }
  const list = loaded(async () => {
    const alarms = await get(`${path}/alarms`, { state: "active" }), typing = document.activeElement;
    requestAnimationFrame(() => list.contains(typing) && typing.focus());
    return alarms.length ? alarms.map(entry) : empty("No alarm needs attention.");
  });
  on("alarm", list.refresh);
  return list;
}

export async function alarms(bridge) {
  const timeline = loaded(async () => {
    const rows = (await get(`${bridge.path}/timeline`, { limit: 200 })).map((each) =>
      [moment(each.time), `#${each.alarm}`, chip(each.level), each.event,
        each.note ? [each.by && h("b", `${each.by}: `), each.note] : each.message]);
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
