// A logger's file, from the browser.

import { lines, request } from "../api.js";
import { card, field, form, h, select, table } from "../dom.js";

function receipt({ stored, duplicates, gaps, rejected, rejected_values, undeclared, recordings, warnings }) {
  const count = (value) => value.toLocaleString("en");
  return [
    h("p.figure", `${count(stored)} values stored`),
    h("p.muted", `${count(duplicates)} were there already, ${count(gaps)} were gaps, ${count(rejected_values)} were rejected, and ${recordings.length} recordings were cut.`),
    undeclared.length > 0 && h("p", `Kept, but matching no sensor: ${undeclared.join(", ")}.`),
    warnings.map((text) => h("p", text)),
    rejected.length > 0 && table(["row", "sensor", "reason"], rejected.slice(0, 100).map((each) => [each.row || "all", each.sensor, each.reason])),
  ];
}

export async function upload({ path }) {
  const file = h("input", { type: "file", required: true }), progress = h("progress", { hidden: true });
  const order = select("Dates", { "": "As the file shows", dmy: "Day first", mdy: "Month first" });
  const decimal = select("Decimals", { "": "As the file shows", point: "Point", comma: "Comma" });
  const start = h("input", { placeholder: "2026-05-16T12:00:00+02:00", title: "For a file whose times count from its start" });
  async function send() {
    const body = new FormData(), headers = { Accept: "application/x-ndjson" };
    body.append("file", file.files[0]);
    progress.removeAttribute("value");
    progress.hidden = false;
    try {
      const query = { date_order: order.value, decimal: decimal.value, start: start.value.trim() };
      const response = await request("POST", `${path}/files`, { body, headers, query });
      for await (const line of lines(response)) {
        const news = JSON.parse(line);
        if (news.detail) throw new Error(news.detail);
        if ("stored" in news) return receipt(news);
        progress.value = news.progress;
      }
      throw new Error("The upload was cut short. Sending the file again is harmless.");
    } finally {
      progress.hidden = true;
    }
  }
  return card("Upload a logger's file",
    h("p.muted", "CSV or other text, Excel, TOA5, catman, TDMS, UFF, miniSEED, Parquet, or a zip of them. Sending one twice is harmless."),
    form(".row", "Upload", send, field("File", file), field("Dates", order), field("Decimals", decimal), field("Start, if the file has none", start), progress));
}
