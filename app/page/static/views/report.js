// The monthly report, laid out for paper.

import { get } from "../api.js";
import { legend, signed } from "../colours.js";
import { card, chip, empty, h, loaded, table } from "../dom.js";
import { chance, duration, iso, measured, moment, named, number, place, shown } from "../format.js";
import { plan } from "../plan.js";
import { verdict } from "./damage.js";

const peak = (each) => [h("b", measured(each)), h(".small.muted", `${place(each)}, ${moment(each.time)}`)];
const noted = (cell, notes) => [cell, notes.map((text) => h(".small.muted", text))];
const ranges = (found) => table(["", "highest", "lowest"],
  Object.entries(found).map(([name, { min, max, warnings }]) => [noted(named(name), warnings), peak(max), peak(min)]));

function envelope({ path, structure, overview }, start, end) {
  const { main_moment: quantity, on_members: onMembers } = overview.superstructure, onGirders = onMembers.includes(quantity);
  return loaded(async () => {
    const query = { quantities: quantity, start, end: iso(Date.parse(end) - 1).replace("Z", "999Z") };
    const { points, unit, min, max } = (await get(`${path}/envelope`, query)).fields[quantity];
    const scale = signed(Math.max(...max.value, -Math.min(...min.value))), [factor, name] = shown(unit);
    const drawn = ({ value: values }, title) => h("", h("p.small.muted", title),
      plan(structure, { field: { points, values, scale, onGirders }, zones: false, sensors: false, height: 170 }));
    return [h(".columns", drawn(max, "Highest"), drawn(min, "Lowest")), legend(scale, factor, `${named(quantity)} (${name})`)];
  });
}

function effects({ fields, virtual_sensors, utilisation, fatigue, crossings, heaviest, warnings }) {
  const checks = Object.entries(utilisation).map(([name, each]) => [
    noted(name, each.warnings),
    [each.reason && "at least ", h("b", measured({ value: each.utilisation, std: each.std }))],
    each.probability_over_one === null ? "cannot tell" : chance(each.probability_over_one),
    peak(each.measured),
  ]);
  const sums = Object.entries(fatigue).map(([name, each]) => [
    name,
    each.reason ?? [h("b", number(each.damage)), ` (${number(each.low)} to ${number(each.high)})`],
    duration(each.covered_seconds),
    duration(each.gap_seconds),
  ]);
  const lorries = heaviest.map((each) =>
    [noted(moment(each.start), each.doubts), ...[each.total_load, each.deflection, each.sagging].map(measured), each.samples]);
  return [
    warnings.length > 0 && card("Warnings", warnings.map((text) => h("p", text))),
    card("Utilisation", table(["check", "worst", "chance of over 1", "measured effect"], checks,
      "None without the engineer's capacities, permanent effects and partial factors.")),
    card("Worst effects", ranges(fields)),
    Object.keys(virtual_sensors).length > 0 && card("Virtual sensors", ranges(virtual_sensors)),
    sums.length > 0 && card("Fatigue", table(["detail", "Miner's sum for the covered time", "covered", "gaps"], sums)),
    card(`The heaviest of ${crossings.toLocaleString("en")} crossings`,
      table(["time", "total load", "deflection", "sagging", "samples"], lorries)),
  ];
}

export async function report(bridge, month) {
  const { id, path, overview, structure } = bridge;
  const zone = { timeZone: structure.timezone ?? "UTC" };
  month ??= new Date(overview.last_reading ?? Date.now()).toLocaleDateString("sv", zone).slice(0, 7);
  const onchange = ({ target }) => target.value && (location.hash = `#/bridge/${id}/report/${target.value}`);
  const body = loaded(async () => {
    const found = await get(`${path}/report`, { month });
    const title = new Date(`${month}-15`).toLocaleDateString("en-GB", { month: "long", year: "numeric" });
    const raised = found.alarms.map((each) =>
      [moment(each.start), chip(each.level), each.message, each.cleared ? "cleared" : "open", each.acknowledged ? "yes" : "no"]);
    return [
      h("h1", `${found.name || id}: ${title}`),
      h("p.small.muted",
        found.effects && `${found.effects.instants.toLocaleString("en")} instants, field model ${found.effects.model}. `,
        "± is the 95% band. Effects are changes from the unloaded structure, without self-weight. ",
        `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}. Made ${moment(Date.now())}.`),
      found.effects
        ? [card("Envelope", envelope(bridge, found.start, found.end)), effects(found.effects)]
        : card("Effects", empty(found.missing.effects)),
      card("Damage at the end of the month", found.damage ? verdict(found.damage) : empty(found.missing.damage)),
      card("Alarms", table(["since", "level", "", "state", "acknowledged"], raised, "None was open in this month."),
        found.alarm_count > raised.length && h("p.small", `These are the latest ${raised.length} of ${found.alarm_count}.`)),
    ];
  });
  return h(".stack",
    h(".row.screen", h("input", { type: "month", value: month, "aria-label": "Month", onchange }),
      h("button.primary", { onclick: () => print() }, "Print")),
    body);
}
