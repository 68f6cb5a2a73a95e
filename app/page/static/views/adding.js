// A new bridge, drawn as it is entered. The form writes the description, which can also be edited.

import { get, request } from "../api.js";
import { card, empty, failure, field, form, h, put, select } from "../dom.js";
import { isDeck } from "../geometry.js";
import { plan, symbols } from "../plan.js";

const SUPPORTS = { simple: "Simply supported", clamped: "Clamped", free: "Free" };
const { free, ...HELD } = SUPPORTS;
const EXAMPLE = "E1, strain, 6, 2, microstrain\nD1, deflection, 6, 5, mm\nT1, temperature, 6, 5, degC, top";

function toNumber(text, name) {
  const value = Number(text.trim().replace(",", ".") || NaN);
  if (Number.isNaN(value)) throw new Error(`${name}: "${text}" is not a number.`);
  return value;
}

/** Cells as a spreadsheet pastes them, or as they are typed. */
const cells = (line) => line.split(/[\t;]/.test(line) ? /[\t;]/ : ",").map((cell) => cell.trim());
const list = (text, name) => text.split(/,\s+|[;\s]+/).filter(Boolean).map((each) => toNumber(each, name));

function sensor(line) {
  const [id, quantity, x, y, unit, extra] = cells(line), name = `Sensor ${id}`;
  if (!unit) throw new Error(`${name}: a line needs id, quantity, x, y and unit.`);
  const kind = quantity.toLowerCase(), more = extra && { [kind === "temperature" ? "face" : "direction"]: extra.toLowerCase() };
  return { id, quantity: kind, x: toNumber(x, name), y: toNumber(y, name), unit, ...more };
}

export async function adding() {
  const input = (value, more) => h("input", { value, ...more });
  const id = input("", { required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]*", title: "Letters, digits, dots and dashes" });
  const entered = {
    Name: input(""),
    "Spans (m)": input("12 16"),
    "Width (m)": input("10"),
    "Skew (°)": input("0"),
    "Thickness (m)": input("0.7"),
    "Modulus (GPa)": input("33"),
    "Lane centres, y (m)": input("3 7"),
    Ends: select("Ends", SUPPORTS),
    Sides: select("Sides", { free, ...HELD }),
    Weather: select("Weather", { exposed: "In the open", sheltered: "Sheltered from sun and frost" }),
  };
  const sensors = h("textarea", { rows: 7, placeholder: EXAMPLE });
  const text = h("textarea", { rows: 16, spellcheck: "false", "aria-label": "Description" }), drawing = h(".stack");
  let mistake;

  function describe() {
    const value = (name) => toNumber(entered[name].value, name), values = (name) => list(entered[name].value, name);
    const lanes = values("Lane centres, y (m)");
    const model = {
      kind: "plate",
      spans: values("Spans (m)"),
      width: value("Width (m)"),
      skew: value("Skew (°)"),
      thickness: value("Thickness (m)"),
      material: { poisson_ratio: 0.2, youngs_modulus: 1e9 * value("Modulus (GPa)") },
      ends: entered.Ends.value,
      sides: entered.Sides.value,
    };
    const lines = sensors.value.split("\n").filter((line) => cells(line).some(Boolean) && cells(line)[0].toLowerCase() !== "id");
    const load = lanes.length ? { kind: "traffic", lanes } : undefined;
    const sheltered = entered.Weather.value === "sheltered" || undefined;
    text.value = JSON.stringify({ name: entered.Name.value, model, load, sheltered, sensors: lines.map(sensor) }, null, 2);
  }

  function redraw(first) {
    try {
      first?.();
      const structure = JSON.parse(text.value), { model } = structure;
      const sizes = isDeck(model) ? [model.width, model.spans.length, ...model.spans] : [1];
      if (!sizes.every((size) => size > 0)) throw new Error("The spans and the width must be above 0.");
      put(drawing, model ? [plan(structure), symbols(structure)] : empty("It has no model to draw."));
      mistake = null;
    } catch (error) {
      put(drawing, failure((mistake = error)));
    }
  }

  async function add() {
    if (mistake) throw mistake;
    if ((await get("/structures")).some((each) => each.id === id.value)) throw new Error(`There is already a bridge with the id ${id.value}.`);
    await request("PUT", `/structures/${id.value}`, { body: JSON.parse(text.value) });
    location.hash = `#/bridge/${id.value}/models`;
  }

  // Once the description has been edited, the form would overwrite the edits.
  const fields = h("fieldset.stack", { oninput: () => redraw(describe) },
    h(".row", Object.entries(entered).map(([name, each]) => field(name, each))),
    h("p.small.muted", "This makes a slab that is continuous over its piers. For girders, boxes, curves, bearings or joints, paste a description of kind deck below."),
    field("Sensors, one a line: id, quantity, x, y, unit, and perhaps a direction or a face", sensors));
  text.addEventListener("input", () => {
    fields.disabled = true;
    redraw();
  });
  redraw(describe);
  const whole = h("details", h("summary", "Paste or edit the whole description, for a deck, springs, zones and limits"), text);
  return h(".stack", h("h1", "Add a bridge"),
    h(".columns",
      card("From the drawings", form(".stack", "Add the bridge", add, field("Id", id), fields, whole)),
      card("What was entered", drawing)));
}
