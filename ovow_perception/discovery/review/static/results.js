// Learning and exporting, and the dialog that shows what came of them.

import { $, ask, complain, count, el, status } from "./page.js";

const POLL_MS = 300;
const WRONG = { unknown: "unknown", other: "misnamed", missed: "missed" };

function show(title, ...parts) {
  $("#result-title").textContent = title;
  $("#result-body").replaceChildren(...parts.filter(Boolean));
  if (!$("#result").open) $("#result").showModal();
}

function copyable(text) {
  const button = el("button", { className: "primary" }, "Copy");
  button.onclick = () => navigator.clipboard.writeText(text).then(() => (button.textContent = "Copied"));
  return el("div", { className: "copyable" }, el("code", {}, text), button);
}

function outcomeCell(outcome, heldOut, className = "") {
  if (!heldOut) return el("td", { className: "dim" }, "not tested");
  const wrong = Object.entries(WRONG).filter(([key]) => outcome[key]).map(([key, word]) => `${outcome[key]} ${word}`);
  return el("td", {}, el("span", { className }, `${outcome.right} of ${heldOut}`), el("br"), el("small", {}, wrong.join(", ") || "all right"));
}

function holdoutRow({ name, learned_from, held_out, before, after }) {
  const change = after.right > before.right ? "better" : after.right < before.right ? "worse" : "";
  return el("tr", {},
    el("td", {}, name === null ? el("i", {}, "background") : el("bdi", {}, name)),
    el("td", {}, count(learned_from, "crop")),
    outcomeCell(before, held_out),
    outcomeCell(after, held_out, change));
}

function showLearned({ holdout, command }) {
  const headings = ["Class", "Learned from", "Right before", "Right after"].map((text) => el("th", {}, text));
  show("Learned",
    el("table", {}, el("tr", {}, ...headings), ...holdout.map(holdoutRow)),
    el("p", { className: "dim" },
      "Tested on objects that were held out, at most one in five. Background is right when nothing is reported."),
    el("p", {}, "Load it into the running node:"),
    copyable(command));
}

let watching = false;
let unseen = false;

/** Outside the queue of actions, so that reviewing can go on. */
async function watch(report) {
  watching = true;
  const inView = () => $("#result").open && $("#result progress");
  const start = Date.now();
  try {
    for (; report.state === "running"; report = await ask("learning")) {
      if (inView()) {
        const { done, frames } = report;
        const step = frames === undefined ? "Loading the network" : done < frames ? `Looking at frame ${done + 1} of ${frames}` : "Training and testing";
        $("#step").textContent = `${step}… ${Math.round((Date.now() - start) / 1000)} s`;
        if (done < frames) inView().value = done / frames;
        else inView().removeAttribute("value");
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    if (report.state === "failed") throw new Error(report.error);
    unseen = !inView();
    if (unseen) status("Learned: press L for the result", "saved");
    else showLearned(report);
  } catch (error) {
    if (inView()) $("#result").close();
    complain(`Learning failed: ${error.message}`);
  }
  watching = false;
}

/** Shows the last result instead, if it has not been shown or no decision has followed it. */
export async function learn() {
  let report = await ask("learning");
  if (report.state === "done" && (unseen || report.last === (await ask("overview")).last?.id)) {
    unseen = false;
    return showLearned(report);
  }
  report = await ask("learning", {});
  show("Learning", el("p", { id: "step" }, "Starting…"), el("progress"), el("p", { className: "dim" }, "You can close this and go on reviewing."));
  if (!watching) watch(report);
}

export async function resumeLearning() {
  const report = await ask("learning");
  if (report.state === "running") watch(report);
}

export async function exportCoco() {
  status("Exporting…");
  const { path } = await ask("export", {}).finally(() => status(""));
  show("Exported", el("p", {}, "The crops that have a class, with their frames, are a COCO root in:"), copyable(path));
}
