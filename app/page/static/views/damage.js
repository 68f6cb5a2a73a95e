// Damage probabilities over time, and frequencies against temperature.

import { get } from "../api.js";
import { chart } from "../chart.js";
import { DISTINCT } from "../colours.js";
import { bar, card, chip, empty, h, loaded } from "../dom.js";
import { ago, chance } from "../format.js";
import { plan } from "../plan.js";

const MODES = 6, RECENT = 10;

export function verdict(current, asOf) {
  if (!current) return empty("Cannot tell: no recording has been judged.");
  const { state, probabilities, severity, recordings, reasons, sensor_faults: faults } = current;
  const likeliest = Object.entries(probabilities).sort((a, b) => b[1] - a[1]).slice(0, 3);
  const word = { healthy: chip("healthy"), unknown: chip("cannot tell") }[state] ?? h("span.chip.warning", state);
  return [
    h(".row", word, severity > 0 && h("span", `about ${Math.round(100 * severity)}% of stiffness lost`)),
    likeliest.filter(([, p]) => p >= 0.02).map(([name, p]) =>
      h("", h(".row.small", h("span.spacer", name), h("b", chance(p))), bar(p))),
    [...reasons, ...Object.entries(faults).map(([name, fault]) => `${name} is ${fault}`)].map((text) => h("p.small", text)),
    h("p.small.muted", `From the last ${recordings} recordings`, asOf && `, the newest ${ago(asOf)}`),
  ];
}

function overTime(history) {
  const judged = history.filter((each) => each.changed !== null).reverse();
  if (!judged.length) return empty("No recording has been judged.");
  const peak = (name) => Math.max(...judged.map((each) => each.probabilities[name]));
  const [healthy, ...others] = Object.keys(judged[0].probabilities);
  const names = [healthy, ...others.filter((name) => peak(name) > 0.1).sort((a, b) => peak(b) - peak(a))];
  const series = names.slice(0, DISTINCT.length).map((label) =>
    ({ label, points: judged.map((each) => [Date.parse(each.start), each.probabilities[label]]) }));
  return chart({ series, x: { time: true }, y: { label: "probability", range: [-0.02, 1.02] }, height: 260 });
}

function againstTemperature({ mode, temperature, frequency }) {
  const points = temperature.map((degrees, k) => [degrees, frequency[k]]).filter(([degrees]) => degrees !== null);
  const series = [
    { kind: "dots", label: "earlier", points: points.slice(0, -RECENT) },
    { kind: "dots", label: `the last ${RECENT}`, points: points.slice(-RECENT) },
  ];
  return points.length > 0 &&
    card(`Mode ${mode}`, chart({ series, x: { label: "temperature (°C)" }, y: { label: "frequency (Hz)", precise: true } }));
}

export async function damage({ id, path, structure, overview, on }) {
  if (!overview.models.includes("damage")) {
    const models = h("a", { href: `#/bridge/${id}/models` }, "Models");
    return card("Damage", empty("There is no damage model yet. Store healthy recordings, then train one under ", models, "."));
  }
  const all = loaded(async () => {
    const { current, as_of, history, frequencies } = await get(`${path}/damage`);
    return [
      h(".wall",
        h(".stack",
          card("Probabilities over time", overTime(history)),
          structure.model && card("Zones", plan(structure, { damage: current?.probabilities, height: 220 }))),
        card("State", verdict(current, as_of))),
      h(".columns", frequencies.slice(0, MODES).map(againstTemperature)),
    ];
  });
  on("recording", all.refresh);
  return all;
}
