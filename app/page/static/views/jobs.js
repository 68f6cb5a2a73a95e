// Jobs as they run.

import { post } from "../api.js";
import { chip, failure, h, put } from "../dom.js";
import { moment } from "../format.js";

/** The latest job of each of these tasks. `onend` hears of each one that succeeds from now on. */
export function watchedJobs({ on, isAdmin }, tasks, onend) {
  const element = h(".stack"), latest = {};
  function line({ id, task, status, progress, stage, error, created, objections }) {
    const isRunning = ["queued", "running"].includes(status);
    const cancel = () => post(`/jobs/${id}/cancel`).catch((refusal) => element.append(failure(refusal)));
    return h(".stack.job",
      h(".row", h("b", task), chip(status), h("span.small.muted", stage ?? moment(created)),
        isRunning && [h("progress", { value: progress }), isAdmin && h("button", { onclick: cancel }, "Cancel")]),
      error && failure({ message: error }),
      objections?.length > 0 && h("p.small", `It waits for an admin: ${objections.join("; ")}.`));
  }
  on("job", (job) => {
    if (!tasks.includes(job.task) || Date.parse(latest[job.task]?.created) > Date.parse(job.created)) return;
    const before = latest[job.task];
    latest[job.task] = job;
    put(element, Object.values(latest).map(line));
    if (job.status === "succeeded" && (before?.id !== job.id || before.status !== job.status)) onend();
  });
  return element;
}
