// Moving about, and deciding. Each runs when the one before has finished, and the page is drawn after it.

import { $, ask, complain, status } from "./page.js";
import { GROUPS_A_PAGE, REMOVED, lastPage, loadCrops, loadGroups, position, state, total } from "./state.js";

const place = () => state.cropOffset + state.cursor;
const hasLaterGroups = () => state.filter !== "removed" && state.groupOffset + GROUPS_A_PAGE < total(state.filter);

export async function filter(name) {
  state.filter = name;
  await loadGroups(0);
  await loadCrops(state.groups.find((group) => group.state === "open") ?? state.groups[0]);
}

export async function turnPage(step, index = 0) {
  if (step > 0 ? !hasLaterGroups() : !state.groupOffset) return;
  await loadGroups(state.groupOffset + step * GROUPS_A_PAGE);
  await loadCrops(state.groups.at(index));
}

export function stepGroup(step) {
  const group = state.groups[position() + step];
  return group ? loadCrops(group) : turnPage(step, Math.min(step, 0));
}

/** A selection is extended only over crops that are on the page. */
export function stepCrop(step, extend = false) {
  const from = state.cursor;
  if (!extend && !state.crops[from + step]) return loadCrops(state.group, place() + step);
  const to = (state.cursor = Math.max(0, Math.min(from + step, state.crops.length - 1)));
  if (extend) for (const { id } of state.crops.slice(Math.min(from, to), Math.max(from, to) + 1)) state.selected.add(id);
}

export function select(index = state.cursor) {
  state.cursor = Number(index);
  const { id } = state.crops[state.cursor];
  if (!state.selected.delete(id)) state.selected.add(id);
}

/** Fetches everything again, and shows the group of this id or, if it is gone, the one in its place. */
export async function refresh(id = state.group?.id) {
  const index = Math.max(0, position());
  await loadGroups();
  const group = state.groups.find((each) => each.id === id)
    ?? (id && id !== state.group?.id ? await ask(`groups/${id}`).catch(() => null) : null)
    ?? state.groups[index] ?? state.groups.at(-1);
  if (group && state.filter === "all" && !state.groups.includes(group)) await loadGroups(lastPage(group.rank, GROUPS_A_PAGE));
  await loadCrops(group, group?.id === state.group?.id ? place() : 0);
}

const madeAt = new Map();

async function save(decision) {
  complain("");
  status("Saving…");
  try {
    return await ask("decisions", { seen: state.overview.last?.id ?? 0, group: state.group?.id, ...decision });
  } catch (error) {
    status("Not saved", "failed");
    throw error;
  }
}

async function decide(kind, details) {
  const from = state.group.id;
  const { id, summary } = await save({ kind, ...details });
  madeAt.set(id, from);
  status(`Saved: ${summary}`, "saved");
  state.selected.clear();
  await refresh();
}

/** Gives the group a verdict, and goes on to the next open one. */
export async function judge(kind, text) {
  const { id, state: before } = state.group;
  if (id === REMOVED) return;
  if (state.selected.size) throw new Error("a verdict is for the whole group: remove, split off or deselect the selected crops first");
  await decide(kind, { text });
  if (before !== "open" || state.group?.id !== id) return;
  const next = state.groups.slice(position() + 1).find((group) => group.state === "open");
  await (next ? loadCrops(next) : turnPage(1));
}

export function accept(index) {
  const [name, kind] = state.group.suggestions?.[index] ?? [];
  if (kind) return kind === "background" ? judge("background") : judge("name", name);
}

export function reopen() {
  if (!["open", "removed"].includes(state.group.state)) return decide("reopen");
}

/** Removes or splits off the selected crops, or else the one under the cursor. */
export function move(kind) {
  const crops = state.selected.size ? [...state.selected] : [state.crops[state.cursor].id];
  if (kind === "split" || state.group.id !== REMOVED) return decide(kind, { crops });
}

export async function merge() {
  const { group, merging } = state;
  if (group.id === REMOVED) return;
  state.merging = merging ? null : group;
  if (merging && merging.id !== group.id) await decide("merge", { groups: [group.id, merging.id] });
}

export async function undo() {
  if (!state.overview.last) return status("Nothing to undo");
  const { id, summary } = await save({ kind: "undo" });
  status(`Undone: ${summary}`, "saved");
  await refresh(madeAt.get(id));
}

export function cancel() {
  if ($("dialog[open]")) return $("dialog[open]").close();
  if (!$("#error").hidden) return complain("");
  state.selected.clear();
  state.merging = null;
}
