// Numbers in the units that engineers read, and times in the browser's zone.

/** Half of the 95% band, in standard deviations. */
export const BAND = 1.96;

const SHOWN = {
  m: [1e3, "mm"],
  "N·m/m": [1e-3, "kN·m/m"],
  "N·m": [1e-3, "kN·m"],
  "N/m": [1e-3, "kN/m"],
  N: [1e-3, "kN"],
  Pa: [1e-6, "MPa"],
  "m/m": [1e6, "µm/m"],
  rad: [1e3, "mrad"],
};
export const shown = (unit) => SHOWN[unit] ?? [1, unit];

export const QUANTITIES = {
  moment_x: "Moment along",
  moment_y: "Moment across",
  moment_xy: "Twisting moment",
  deflection: "Deflection",
  shear_x: "Shear along",
  shear_y: "Shear across",
  wood_armer_x_bottom: "Wood–Armer, bottom along",
  wood_armer_y_bottom: "Wood–Armer, bottom across",
  wood_armer_x_top: "Wood–Armer, top along",
  wood_armer_y_top: "Wood–Armer, top across",
  girder_moment: "Girder moment",
  girder_shear: "Girder shear",
};
/** Those that a deck has beside them. */
export const OF_SOLIDS = {
  strain_x: "Strain along, underside",
  stress_x: "Stress along, underside",
  stress_xz: "Shear stress, webs",
  section_moment: "Moment of a section",
  section_shear: "Shear across a section",
  section_torque: "Torque of a section",
  bearing_reaction: "Bearing reaction (below 0: uplift)",
  bearing_movement_x: "Bearing movement along",
};
const OTHERS = { reaction: "Support reaction" };
export const named = (quantity) => QUANTITIES[quantity] ?? OF_SOLIDS[quantity] ?? OTHERS[quantity] ?? quantity;

const THREE = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, signDisplay: "negative" });
export function number(value) {
  const isExtreme = value && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e7);
  return (isExtreme ? value.toExponential(1) : THREE.format(value)).replaceAll("-", "−");
}
export const chance = (p) => (p > 0.99 ? "over 99%" : p < 0.001 ? "under 0.1%" : percent(p));
export const percent = (share) => `${number(Number((100 * share).toFixed(1)))}%`;

/** With its 95% band, and no more digits than that allows. */
export function banded({ value, std, unit = "" }) {
  const [factor] = shown(unit), band = BAND * std * factor;
  const digits = Math.min(Math.max(1 - Math.floor(Math.log10(band)), 0), 6);
  /** @type {Intl.NumberFormatOptions} */
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  const [centre, half] = [value * factor, band].map((x) => x.toLocaleString("en", options));
  return `${centre.replace("-", "−")} ± ${half}`;
}
export const measured = (each) => `${banded(each)} ${shown(each.unit ?? "")[1]}`.trim();

export const place = ({ x, y }) => `x ${x.toFixed(1)}, y ${y.toFixed(1)} m`;
export const iso = (ms) => new Date(ms).toISOString();

const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
export const clock = (time) => CLOCK.format(new Date(time));
export const date = (time) => DATE.format(new Date(time));
export const moment = (time) => `${date(time)} ${clock(time)}`;

export function duration(seconds) {
  const [name, size] = Object.entries({ d: 86400, h: 3600, min: 60 }).find(([, s]) => seconds >= 2 * s) ?? ["s", 1];
  return `${Math.round(seconds / size)} ${name}`;
}
export const ago = (time) => `${duration(Math.max(Date.now() - new Date(time).getTime(), 0) / 1000)} ago`;
