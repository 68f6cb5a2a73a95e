// How the sensors are doing, what each is worth, and where new ones should go.

import { get, post } from "../api.js";
import { chart, gapIn } from "../chart.js";
import { DISTINCT } from "../colours.js";
import { bar, card, chip, download, empty, field, form, h, loaded, select, table } from "../dom.js";
import { iso, moment, number, percent, place } from "../format.js";
import { isDeck } from "../geometry.js";
import { plan, symbols } from "../plan.js";
import { watchedJobs } from "./jobs.js";

function proposal(structure, { sensors, curve, existing, measure, kept }) {
  const drawn = { ...structure, virtual_sensors: {}, sensors: (structure.sensors ?? []).filter((s) => kept.includes(s.id)) };
  const series = [{ label: "the proposal, in its order", points: curve.map((each) => [each.sensors, 100 * each.error]) }];
  if (existing) series.push({ kind: "dots", label: "the existing layout", points: [[existing.sensors, 100 * existing.error]] });
  const worth = Object.entries(existing?.worth ?? {}).sort((a, b) => b[1] - a[1]);
  const save = () => download(new Blob([JSON.stringify(sensors, null, 2)]), "proposed-sensors.json");
  return [
    plan(drawn, { proposed: sensors, height: 240 }),
    h(".row", symbols({ sensors }), h(".spacer"), h("button", { onclick: save }, "Download the proposal")),
    h(".columns",
      chart({ series, x: { label: "sensors" }, y: { label: `${measure} (%)`, include: [0] }, height: 280 }),
      table(["existing sensor", "without it the error grows by", ""],
        worth.map(([name, share]) => [name, percent(share), bar(share / worth[0][1])]), "There are no such sensors yet.")),
  ];
}

function planning(bridge) {
  const { path, structure, isAdmin } = bridge;
  const counted = (kind) => (structure.sensors ?? []).filter((sensor) => sensor.quantity === kind).length;
  const kinds = { fields: ["strain", "deflection", "tilt"], damage: ["acceleration"] };
  const inputs = Object.fromEntries(Object.values(kinds).flat().map((kind) =>
    [kind, field(`${kind} sensors`, h("input", { type: "number", min: 0, max: 300, value: counted(kind) }))]));
  const goals = {
    ...(isDeck(structure.model) && { fields: "The least uncertain fields" }),
    ...(structure.damage?.zones && { damage: "Telling the damage zones apart" }),
  };
  const goal = select("Goal", goals, offer), keep = h("input", { type: "checkbox" });
  function offer() {
    for (const [kind, input] of Object.entries(inputs)) input.hidden = !kinds[goal.value]?.includes(kind);
  }
  async function start() {
    const budget = Object.fromEntries(kinds[goal.value].map((kind) => [kind, Number(inputs[kind].control.value)]));
    await post(`${path}/jobs`, { task: "placement", options: { budget, keep_existing: keep.checked } });
  }
  const result = loaded(async () => {
    const [job] = await get(`${path}/jobs`, { task: "placement", status: "succeeded", limit: 1 });
    return job ? proposal(structure, job.result) : empty("No layout has been proposed yet.");
  });
  offer();
  return goal.value && card("Where sensors should go",
    isAdmin && form(".row", "Propose a layout", start,
      field("Goal", goal), Object.values(inputs), h("label.small", keep, " In addition to the existing ones")),
    watchedJobs(bridge, ["placement"], result.refresh),
    result);
}

const DAYS = { 1: "A day", 7: "A week", 30: "A month", 365: "A year" };

/** A fibre's strain along its runs, in a scan of this interval. */
async function scan(path, { id, unit, fibre }, start) {
  const { readings: [{ time, values }] } = await get(`${path}/readings`, { sensors: id, start, limit: 1 });
  const series = fibre.runs.map(({ points: [first, last] }, k) => ({
    label: `points ${first} to ${last}`,
    colour: DISTINCT[k % DISTINCT.length],
    gap: 1.5,
    points: Array.from({ length: last - first + 1 }, (_, n) => [first + n, values[`${id}#${first + n}`]])
      .filter(([, value]) => value !== undefined),
  }));
  return chart({ series, x: { label: "point" }, y: { label: `${id} at ${moment(time)} (${unit})` } });
}

/** Any sensor's readings, up to the structure's last. Of a fibre, its highest and a late scan. */
function readings({ path, structure, overview }) {
  const declared = new Map(structure.sensors.map((each) => [each.id, each]));
  const sensor = select("Sensor", Object.fromEntries([...declared.keys()].map((id) => [id, id])), () => shown.refresh());
  const days = select("Period", DAYS, () => shown.refresh());
  const shown = loaded(async () => {
    const last = Date.parse(overview.last_reading) + 1, range = [last - days.value * 86400e3, last];
    const chosen = declared.get(sensor.value), name = chosen.fibre ? `${chosen.id}#max` : chosen.id;
    const [start, end] = range.map(iso), label = `${name} (${chosen.unit})`;
    const rows = await get(`${path}/series`, { sensors: name, start, end, points: 600 });
    if (!rows.length) return empty("It has no reading in this period.");
    const column = (...names) => rows.map((row) => [Date.parse(row.time), ...names.map((name) => row[name])]);
    const look = { colour: DISTINCT[0], gap: gapIn(rows, range[1] - range[0]) };
    const series = [{ ...look, kind: "band", label: "lowest to highest", points: column("min", "max") }, { ...look, label: "mean", points: column("mean") }];
    const history = chart({ series, x: { time: true, range }, y: { label, precise: true } });
    return [history, chosen.fibre && (await scan(path, chosen, rows.at(-1).time))];
  });
  return card("Readings", h(".row", field("Sensor", sensor), field("Period", days)), shown);
}

/** That of the first segment that is not sound, with their number. */
function ofFibre({ id }, conditions) {
  const segments = Object.entries(conditions).filter(([name]) => name.startsWith(`${id}#`));
  const unsound = segments.filter(([, { status }]) => status !== "sound");
  if (!unsound.length) return segments[0]?.[1];
  const [[name, { status, detail }]] = unsound;
  return { status, detail: `${unsound.length} of ${segments.length} segments; ${name}: ${detail}` };
}

export async function sensors(bridge) {
  const { path, structure, overview } = bridge;
  const listed = loaded(async () => {
    const canJudge = overview.models.includes("field") && overview.last_reading;
    const { sensors: gauges, thermometers, current, warnings = [] } = canJudge ? await get(`${path}/condition`) : {};
    const conditions = { ...gauges, ...thermometers };
    const rows = (structure.sensors ?? []).map((sensor) => {
      const { status, detail } = (sensor.fibre ? ofFibre(sensor, conditions) : conditions[sensor.id]) ?? {};
      const noise = sensor.noise === undefined ? sensor.unit : `${number(sensor.noise)} ${sensor.unit}`;
      const sound = current && !detail ? chip(status) : h("span.chip", current ? "sound so far" : "was sound");
      const state = status && (status === "sound" ? sound : h("span.chip.warning", status));
      const where = sensor.fibre ? `fibre of ${sensor.fibre.points} points` : sensor.x != null && place(sensor);
      return [sensor.id, sensor.quantity, sensor.formula ? "computed" : where, noise, state, detail];
    });
    return [
      warnings.map((warning) => h("p.alarm", warning[0].toUpperCase(), warning.slice(1), ".")),
      table(["sensor", "quantity", "place", "noise", "over the last week of data", ""], rows, "No sensors are declared."),
    ];
  });
  const hasReadings = overview.last_reading && structure.sensors?.length > 0;
  return h(".stack", structure.model && planning(bridge), hasReadings && readings(bridge), card("Sensors", listed));
}
