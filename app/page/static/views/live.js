// The wall display: the field now or at any time, a point's history, and what needs attention.

import { every, get, post, request } from "../api.js";
import { legend, rising, signed } from "../colours.js";
import { coalesced, download, empty, failure, h, put, select } from "../dom.js";
import { BAND, OF_SOLIDS, QUANTITIES, ago, iso, moment, named, shown } from "../format.js";
import { geometry } from "../geometry.js";
import { plan, symbols } from "../plan.js";
import { crossSection } from "../section.js";
import { pointHistory } from "./history.js";
import { sidebar } from "./sidebar.js";

const PERIODS = { 120: "Last 2 minutes", 3600: "Last hour", 86400: "Last day", 604800: "Last week", 2678400: "Last month" };
const VIEWS = { value: "Estimate", std: "Uncertainty", max: "Highest in the period", min: "Lowest in the period" };
const STEPS = 1000;
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

function grid(model) {
  const { lines, width, xy } = geometry(model), parts = Math.max(Math.round(36 / model.spans.length), 10) * 2;
  const us = model.spans.flatMap((span, k) => Array.from({ length: parts }, (_, n) => lines[k] + (span * n) / parts));
  const ys = Array.from({ length: 15 }, (_, n) => (width * (n + 0.5)) / 15);
  return [...us, lines.at(-1)].flatMap((u) => ys.map((y) => xy(u, y)));
}

function withoutField(bridge) {
  const { structure, overview, id, on } = bridge;
  const why = !overview.superstructure
    ? ["Fields need a plate or a deck model, so this structure has none. See ", h("a", { href: `#/bridge/${id}/damage` }, "Damage"), "."]
    : overview.models.includes("field")
      ? "No readings have arrived yet. The field appears with the first."
      : ["There is no field model yet. An admin can train one under ", h("a", { href: `#/bridge/${id}/models` }, "Models"), "."];
  const reopen = () => dispatchEvent(new HashChangeEvent("hashchange"));
  if (overview.models.includes("field")) on("readings", reopen);
  const drawing = structure.model && [plan(structure), symbols(structure)];
  const section = overview.superstructure?.is_solid && crossSection(bridge, () => structure.model.spans[0] / 2);
  return h(".wall", h(".card.stack", drawing, section, empty(why)), sidebar(bridge, false));
}

export async function live(bridge) {
  const { path, structure, overview, signal, on } = bridge, { model } = structure;
  if (!overview.models.includes("field") || !overview.last_reading) return withoutField(bridge);

  const { xy, uOf, lines, width } = geometry(model), longest = model.spans.indexOf(Math.max(...model.spans));
  const { is_solid: isSolid, main_moment: mainMoment, quantities: existing, on_members: onMembers } = overview.superstructure;
  const view = {
    quantity: isSolid ? mainMoment : "moment_x",
    shows: "value",
    period: 120_000,
    latest: Date.parse(overview.last_reading),
    end: /** @type {number | null} */ (null), // With `time`, absent while the view follows the latest readings.
    time: /** @type {number | null} */ (null),
    point: xy(lines[longest] + model.spans[longest] / 2, structure.load?.lanes?.[0] ?? width / 2),
    range: () => [(view.end ?? view.latest) - view.period, view.end ?? view.latest],
  };
  const history = pointHistory(bridge, view), key = h(""), notes = h(".stack"), when = h("span");
  const drawing = plan(structure, { picked: view.point }, pick);
  const section = isSolid && crossSection(bridge, () => uOf(view.point)), surveys = {};
  let reach = {}; // The colour scale only grows, so that a quiet deck looks quiet.

  /** The service says where a quantity is that does not exist everywhere. */
  async function survey(quantity) {
    if (onMembers.includes(quantity) || quantity.startsWith("section")) surveys[quantity] ??= await get(`${path}/survey`, { quantity });
  }

  function pick(point) {
    const distance = ([x, y]) => Math.hypot(x - point[0], y - point[1]);
    view.point = surveys[view.quantity]?.reduce((best, each) => (distance(each) < distance(best) ? each : best)) ?? point.slice(0, 2);
    drawing.show({ picked: view.point });
    history.refresh();
    if (section) section.refresh();
  }

  async function instant(quantity) {
    const points = surveys[quantity] ?? grid(model);
    const [next] = view.time ? (await get(`${path}/readings`, { start: iso(view.time), limit: 1 })).readings : [];
    const answer = await post(`${path}/field`, { points: [...points, view.point], quantities: [quantity], time: next?.time });
    const { value, std, unit } = answer.fields[quantity];
    history.mark({ time: answer.time, value: value.pop(), std: std.pop(), unit });
    view.shown = answer.time;
    const age = Date.now() - Date.parse(answer.time);
    put(when, moment(answer.time), !view.time && age > 60_000 && h("span.muted", ` (${ago(answer.time)})`));
    const suspects = answer.suspects.map((sensor) => `${sensor} was left out: ${answer.unused[sensor]}`);
    return { points, unit, value, std, unused: answer.unused, remarks: [...answer.warnings, ...suspects] };
  }

  async function envelope(quantity, side) {
    const [start, end] = view.range().map(iso);
    const { fields, warnings } = await get(`${path}/envelope`, { quantities: quantity, start, end });
    put(when, `${moment(start)} to ${moment(end)}`);
    return { ...fields[quantity], ...fields[quantity][side], unused: {}, remarks: [...warnings, ...fields[quantity].warnings] };
  }

  const isEnvelope = () => ["max", "min"].includes(view.shows);
  const refresh = coalesced(async () => {
    const { quantity, shows } = view, atBearings = quantity.startsWith("bearing");
    const onGirders = onMembers.includes(quantity) && !atBearings;
    try {
      const found = await (isEnvelope() ? envelope(quantity, shows) : instant(quantity));
      const values = shows === "std" ? found.std.map((std) => BAND * std) : found.value, name = `${quantity} ${shows}`;
      reach[name] = Math.max(reach[name] ?? 0, largest(values), 3 * largest(found.std) * Number(shows === "value"));
      const scale = (shows === "std" ? rising : signed)(reach[name]), [factor, unit] = shown(found.unit);
      drawing.show({ field: { points: found.points, values, scale, onGirders, atBearings }, unused: found.unused });
      put(key, legend(scale, factor, `${named(quantity)}${shows === "std" ? ": half of the 95% band" : ""} (${unit})`));
      put(notes, found.remarks.map((text) => h("p.small.muted", text)));
    } catch (error) {
      drawing.show({ field: null });
      put(notes, failure(error));
    }
  });

  const slider = h("input", { type: "range", max: STEPS, value: STEPS, "aria-label": "Time", oninput: rewind });
  const follow = h("button", { "aria-pressed": "true", onclick: () => change({ end: null, time: null }) }, "Live");
  function rewind() {
    view.end ??= view.latest;
    view.time = view.end - view.period * (1 - slider.value / STEPS);
    follow.ariaPressed = "false";
    refresh();
  }
  async function change(changes) {
    await survey(changes.quantity ?? view.quantity).catch((error) => put(notes, failure(error)));
    Object.assign(view, changes);
    if (!view.time) slider.value = STEPS;
    follow.ariaPressed = String(!view.time);
    pick(view.point);
    refresh();
  }
  async function save(form) {
    const query = { quantities: view.quantity, time: view.shown };
    await request("GET", `${path}/field.${form}`, { query })
      .then(async (response) => download(await response.blob(), `${bridge.id}-${view.quantity}.${form}`))
      .catch((error) => put(notes, failure(error)));
  }
  const toggle = (name, text) =>
    h("label.small", h("input", { type: "checkbox", checked: true, onchange: ({ target }) => drawing.show({ [name]: target.checked }) }), text);

  let refreshed = 0;
  on("readings", ({ time }) => {
    view.latest = Date.parse(time);
    if (view.time) return;
    const isDue = Date.now() - refreshed > view.period / 120;
    if (isDue || !isEnvelope()) refresh();
    if (isDue) history.refresh();
    if (isDue) refreshed = Date.now();
  });
  every(30_000, signal, () => view.time || isEnvelope() || refresh());

  await survey(view.quantity);
  if (surveys[view.quantity]) pick(view.point);
  const absent = !existing.includes("girder_shear") && "stress_xz"; // It is shown in webs, and a slab has none.
  const offered = Object.entries({ [view.quantity]: "", ...QUANTITIES, ...(isSolid && OF_SOLIDS) });
  const quantities = offered.filter(([name]) => existing.includes(name) && name !== absent);
  return h(".wall",
    h(".stack",
      h("section.card.stack",
        h(".row",
          select("Quantity", Object.fromEntries(quantities), (quantity) => change({ quantity })),
          select("View", VIEWS, (shows) => change({ shows })),
          toggle("sensors", " Sensors"),
          structure.damage?.zones && toggle("zones", " Damage zones"),
          h(".spacer"),
          ["png", "csv"].map((form) => h("button", { onclick: () => save(form) }, form.toUpperCase()))),
        drawing,
        h(".row", h(".spacer", key), symbols(structure)),
        h(".row",
          select("Period", PERIODS, (seconds) => {
            reach = {};
            change({ period: 1000 * seconds, end: null, time: null });
          }),
          slider, when, follow),
        notes),
      history.element,
      section && h("section.card", section)),
    sidebar(bridge, true, (probabilities) => drawing.show({ damage: probabilities })));
}
