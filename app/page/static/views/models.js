// Training, versions, and each version's report.

import { get, post } from "../api.js";
import { chart } from "../chart.js";
import { bar, card, chip, form, h, loaded, table } from "../dom.js";
import { measured, moment, number, percent } from "../format.js";
import { isDeck } from "../geometry.js";
import { watchedJobs } from "./jobs.js";

const stateOf = (version) =>
  version.live ? "live" : version.outdated ? "outdated" : version.promotions.length ? "earlier" : "held";

function deepNetwork({ scenario, weights, losses, errors }) {
  const series = Object.keys(weights).map((label, k) =>
    ({ label, points: losses.map(([step, ...each]) => [step, Math.log10(each[k] || 1e-16)]) }));
  return card(`The deep network, ${scenario}`,
    losses.length > 0 && chart({ series, x: { label: "step" }, y: { label: "log₁₀ of the loss" } }),
    h("p", `From the default method: ${percent(errors.deflection)} in deflection and ${percent(errors.moments)} in the moments.`));
}

function fieldReport({ errors, tolerances, stiffness, stiffness_profile: profile, validation, changes, not_identified, strong_form, movement }) {
  const converged = Object.entries(errors).map(([name, error]) =>
    [name.replace("_", " "), number(error), number(tolerances[name]), bar(error / tolerances[name], 0, 1.25)]);
  const hidden = Object.entries(validation).map(([name, each]) =>
    [name, number(each.rms_error), number(each.rms_signal), percent(each.coverage), bar(each.coverage)]);
  const series = [{ points: profile.u.map((u, k) => [u, profile.value[k]]) }];
  return [
    strong_form && deepNetwork(strong_form),
    card("Stiffness, as built over as drawn",
      chart({ series, x: { label: "along the bridge (m)" }, y: { label: "ratio", include: [0.9, 1.1] }, height: 180 }),
      table(["", "ratio", "identified"], Object.entries(stiffness).map(([name, each]) =>
        [name, measured(each), each.identified ? "yes" : "no"])),
      not_identified.length > 0 && h("p.small.muted", `Not identified: ${not_identified.join("; ")}.`),
      movement && h(movement.state === "moved" ? "p.error" : "p.small.muted", `${movement.message}.`),
      changes.map((change) => h("p.error", `${change.message}, at ${moment(change.time)}`))),
    card("Each gauge, hidden and predicted from the others",
      table(["gauge", "RMS error", "RMS signal", "inside its band", ""], hidden, "There were no held-out readings.")),
    card("The model against a finer one", table(["", "error", "tolerance", ""], converged)),
  ];
}

function damageReport({ confusion, tied, healthy_recordings: healthy, frequencies }) {
  const cell = (count, row) => {
    const share = count / row.reduce((a, b) => a + b);
    return h("", { style: { textAlign: "center", background: `rgb(61 155 224 / ${0.7 * share})` } }, count || "·");
  };
  return [
    card("Baseline",
      h("p", tied ? `Tied to ${healthy} healthy recordings.` : "It knows the drawings only: store healthy recordings, then train again."),
      h("p.muted", `Frequencies at 15 °C: ${frequencies.map(number).join(", ")} Hz.`)),
    confusion && card(`Simulated cases: ${percent(confusion.accuracy)} right`,
      table(["true \\ answered", ...confusion.answered],
        confusion.counts.map((row, k) => [confusion.true[k], ...row.map((count) => cell(count, row))]))),
  ];
}

export async function models(bridge, chosen) {
  const { id, path, structure, isAdmin } = bridge;
  const tasks = [isDeck(structure.model) && "field", "damage"].filter(Boolean);
  const action = (label, route, body) => isAdmin && form(".row", label, async () => {
    await post(path + route, body);
    versions.refresh();
  });
  const versions = loaded(async () => {
    const all = (await get(`${path}/models`)).reverse();
    const version = all.find((each) => each.number === Number(chosen)) ?? all[0];
    const liveOf = ({ task }) => all.find((each) => each.live && each.task === task)?.number ?? null;
    const rows = all.map((each) => [
      h("a", { href: `#/bridge/${id}/models/${each.number}` }, `Model ${each.number}`),
      each.task,
      moment(each.created),
      chip(stateOf(each)),
      each.objections.join("; "),
      each.live
        ? each.rolls_back_to !== null && action("Roll back", "/models/rollback", { task: each.task, live: each.number })
        : !each.outdated && action("Promote", `/models/${each.number}/promote`, { live: liveOf(each) }),
    ]);
    return [
      card("Versions", table(["", "task", "trained", "state", "objections", ""], rows, "Nothing has been trained yet.")),
      version && [
        h("h3", `The report of model ${version.number}`),
        h(".columns", (version.task === "field" ? fieldReport : damageReport)(version.report)),
        h("details.card", h("summary", "All of it"), h("pre", JSON.stringify(version.report, null, 2))),
      ],
    ];
  });
  const starts = tasks.map((task) => action(`Train the ${task} model`, "/jobs", { task }));
  return h(".stack", card("Training", h(".row", starts), watchedJobs(bridge, tasks, versions.refresh)), versions);
}
