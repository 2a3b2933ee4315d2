// One table gives the keys, the buttons and the help.

import { accept, cancel, filter, judge, merge, move, refresh, reopen, select, stepCrop, stepGroup, turnPage, undo } from "./actions.js";
import { $, el, enqueue } from "./page.js";
import { exportCoco, learn, resumeLearning } from "./results.js";
import { CROPS_A_PAGE, loadCrops, state } from "./state.js";
import { FILTERS, draw } from "./view.js";

const columns = () => getComputedStyle($("#crops")).gridTemplateColumns.split(" ").length;
const showFrame = () => ($("#frame").open ? $("#frame").close() : $("#frame").showModal());

function clickCrop(index, { shiftKey, ctrlKey, metaKey }) {
  if (shiftKey) return stepCrop(index - state.cursor, true);
  if (ctrlKey || metaKey) return select(index);
  state.cursor = Number(index);
  showFrame();
}

// `run` gets the clicked element's value or the key's index, and the event. `free` needs no group, `held`
// repeats while the key is down, `framed` works over the whole frame too, and `field` takes what is typed next.
const ACTIONS = {
  nextGroup: { keys: ["j"], help: "Next group", held: true, run: () => stepGroup(1) },
  previousGroup: { keys: ["k"], help: "Previous group", held: true, run: () => stepGroup(-1) },
  laterGroups: { keys: ["J"], help: "Next page of groups", run: () => turnPage(1) },
  earlierGroups: { keys: ["K"], help: "Previous page of groups", run: () => turnPage(-1) },
  nextFilter: { keys: ["f"], help: "Next filter", free: true, run: () => filter(FILTERS[FILTERS.indexOf(state.filter) + 1] ?? "all") },
  suggestion: { keys: ["1", "2", "3"], help: "Take a suggested name", run: accept },
  name: { keys: ["n"], help: "Type a name, then Enter", field: "#name" },
  known: { keys: ["a"], help: "Add to a known class", field: "#known" },
  background: { keys: ["b"], help: "Mark as background", run: () => judge("background") },
  reopen: { keys: ["r"], help: "Withdraw the verdict", run: reopen },
  merge: { keys: ["m"], help: "Merge: on one group, then on the other", run: merge },
  undo: { keys: ["u", "Ctrl+z"], help: "Undo the last decision", free: true, run: undo },
  nextCrop: { keys: ["→"], help: "Next crop; with Shift, arrows select", held: true, framed: true, run: (_, e) => stepCrop(1, e.shiftKey) },
  previousCrop: { keys: ["←"], help: "Previous crop", held: true, framed: true, run: (_, e) => stepCrop(-1, e.shiftKey) },
  row: { keys: ["↑", "↓"], help: "A row up or down", held: true, run: (down, e) => stepCrop(down ? columns() : -columns(), e.shiftKey) },
  earlierCrops: { keys: ["PageUp"], help: "Previous page of crops", run: () => stepCrop(-CROPS_A_PAGE) },
  laterCrops: { keys: ["PageDown"], help: "Next page of crops", run: () => stepCrop(CROPS_A_PAGE) },
  lastCrop: { keys: ["End"], help: "The least typical crop", run: (_, e) => stepCrop(state.group.crops, e.shiftKey) },
  frame: { keys: ["Enter"], help: "Show the whole frame", framed: true, run: showFrame },
  select: { keys: ["Space"], help: "Select or deselect the crop", framed: true, run: (index, e) => select(e.key ? undefined : index) },
  remove: { keys: ["x", "Delete"], help: "Remove the selected crops, or this one", run: () => move("remove") },
  split: { keys: ["s"], help: "Split them off as a new group", run: () => move("split") },
  learn: { keys: ["L"], help: "Learn a class set", free: true, run: learn },
  export: { keys: ["E"], help: "Export the labels as COCO", free: true, run: exportCoco },
  help: { keys: ["?"], help: "This list", free: true, run: () => $("#help").showModal() },
  cancel: { keys: ["Esc"], help: "Close, or deselect", free: true, framed: true, run: cancel },
  filter: { keys: [], free: true, run: filter },
  group: { keys: [], run: (index) => loadCrops(state.groups[index]) },
  crop: { keys: [], run: clickCrop },
};
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space", Escape: "Esc" };

function perform(action, ...details) {
  if (action.field) {
    $(action.field).focus();
    return $(action.field).select();
  }
  enqueue(async () => {
    try {
      if (state.group || action.free) await action.run(...details);
    } catch (error) {
      await refresh().catch(() => {}); // another tab or a new drive may have changed the groups
      throw error;
    } finally {
      if (state.overview) draw();
    }
  });
}

addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (KEY_NAMES[event.key] ?? event.key);
  if (event.target.matches("input")) return key === "Esc" && event.target.blur();
  const action = Object.values(ACTIONS).find(({ keys }) => keys.includes(key));
  const dialog = $("dialog[open]");
  if (!action || event.altKey || (dialog && !(dialog.id === "frame" && action.framed))) return;
  if (!dialog && event.target.matches("button") && ["Enter", "Space"].includes(key)) return; // reached by Tab
  event.preventDefault();
  if (!event.repeat || action.held) perform(action, action.keys.indexOf(key), event);
});

addEventListener("click", (event) => {
  const target = event.target.closest("[data-action]");
  if (!target) return event.target.id === "frame" && event.target.close();
  if (event.detail) target.blur(); // or Space and Enter would press it again
  perform(ACTIONS[target.dataset.action], target.dataset.value, event);
});

for (const [field, kind] of [[$("#name"), "name"], [$("#known"), "known"]]) {
  field.form.addEventListener("submit", (event) => {
    event.preventDefault();
    const text = field.value;
    field.value = "";
    field.blur();
    const giveBack = (error) => {
      field.value ||= text;
      throw error;
    };
    perform({ run: () => judge(kind, text).catch(giveBack) });
  });
}

for (const button of document.querySelectorAll("button[data-action]"))
  button.append(el("kbd", {}, ACTIONS[button.dataset.action].keys[0]));
for (const { keys, help } of Object.values(ACTIONS).filter((action) => action.help))
  $("#help dl").append(el("div", {}, el("dt", {}, ...keys.map((key) => el("kbd", {}, key))), el("dd", {}, help)));

perform(ACTIONS.filter, "all");
enqueue(resumeLearning);
