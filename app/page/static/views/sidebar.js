// Beside the field: alarms, utilisation, damage and the latest lorries.

import { every, get } from "../api.js";
import { bar, card, empty, h, loaded, table } from "../dom.js";
import { banded, clock, iso, measured } from "../format.js";
import { activeAlarms } from "./alarms.js";
import { verdict } from "./damage.js";

const HOUR = 3600e3;

export function sidebar(bridge, hasField, ondamage) {
  const { path, structure, overview, signal, on } = bridge;
  let latest = Date.parse(overview.last_reading), isNew = false, rested = 0;
  const lastHour = () => ({ start: iso(latest - HOUR), end: iso(latest + 1) });

  const utilisation = hasField && loaded(async () => {
    if (!Object.keys(structure.checks ?? {}).length) return empty("None without the engineer's capacities and factors.");
    const { checks } = await get(`${path}/utilisation`, lastHour());
    return Object.entries(checks).map(([name, { utilisation: value, std }]) =>
      h("", h(".row.small", h("span.spacer", name), h("b", measured({ value, std }))), bar(value, std, 1.25)));
  });
  const lorries = hasField && loaded(async () => {
    const { crossings } = await get(`${path}/crossings`, { ...lastHour(), limit: 4 });
    const rows = crossings.map((each) => [clock(each.start), ...[each.total_load, each.deflection].map(banded)]);
    return table(["", "load (kN)", "deflection (mm)"], rows, "None in the last hour of readings.");
  });
  const damage = loaded(async () => {
    if (!(await get(`${path}/state`)).models.includes("damage")) return empty("There is no damage model yet.");
    const answer = await get(`${path}/damage`, { limit: 1 });
    ondamage?.(answer.current?.probabilities);
    return verdict(answer.current, answer.as_of);
  });

  on("recording", damage.refresh);
  on("readings", ({ time }) => ([latest, isNew] = [Date.parse(time), true]));
  every(5000, signal, async () => {
    if (!hasField || !isNew || Date.now() < rested) return;
    const started = Date.now();
    [isNew, rested] = [false, Infinity];
    await Promise.all([utilisation.refresh(), lorries.refresh()]);
    rested = Date.now() + 10 * (Date.now() - started); // A long bridge must not keep the service busy.
  });
  return h("aside.stack",
    card("Alarms", activeAlarms(bridge)),
    card("Damage", damage),
    hasField && [card("Utilisation, worst of the last hour", utilisation), card("Latest lorries", lorries)]);
}
