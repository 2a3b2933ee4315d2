// What the page shows, and fetching it. Only one page of groups and one of crops is ever held.

import { ask } from "./page.js";

export const GROUPS_A_PAGE = 40;
export const CROPS_A_PAGE = 120;
export const REMOVED = 0;

export const state = {
  overview: null,
  filter: "all",
  groups: [],
  groupOffset: 0,
  group: null,
  crops: [],
  cropOffset: 0,
  cursor: 0,
  selected: new Set(),
  merging: null,
};

export const total = (filter) => state.overview.counts[filter === "all" ? "groups" : filter];
export const lastPage = (items, size) => Math.max(0, Math.ceil(items / size) - 1) * size;
export const position = () => state.groups.findIndex((group) => group.id === state.group?.id);

/** By crop. Holds what is shown and what has just been fetched. */
export const thumbnails = new Map();

async function loadThumbnails(ids) {
  const needed = new Set([...ids, ...state.groups.flatMap((group) => group.preview ?? []), ...state.crops.map((crop) => crop.id)]);
  for (const id of thumbnails.keys()) if (!needed.has(id)) thumbnails.delete(id);
  const query = ids.filter((id) => !thumbnails.has(id)).map((id) => `crop=${id}`).join("&");
  for (const [id, jpeg] of Object.entries(query ? await ask(`thumbnails?${query}`) : {}))
    thumbnails.set(Number(id), `data:image/jpeg;base64,${jpeg}`);
}

export async function loadGroups(offset = state.groupOffset) {
  state.overview = await ask("overview");
  if (state.filter === "removed") {
    const crops = total("removed");
    return Object.assign(state, { groupOffset: 0, groups: crops ? [{ id: REMOVED, state: "removed", crops }] : [] });
  }
  const groupOffset = Math.max(0, Math.min(offset, lastPage(total(state.filter), GROUPS_A_PAGE)));
  const only = state.filter === "all" ? "" : `&state=${state.filter}`;
  const groups = await ask(`groups?offset=${groupOffset}&limit=${GROUPS_A_PAGE}${only}`);
  await loadThumbnails(groups.flatMap((group) => group.preview));
  Object.assign(state, { groupOffset, groups });
}

/** Shows a group with the cursor on the crop of this index. */
export async function loadCrops(group, index = 0) {
  index = Math.max(0, Math.min(index, (group?.crops ?? 0) - 1));
  const cursor = index % CROPS_A_PAGE;
  const crops = group ? await ask(`groups/${group.id}/crops?offset=${index - cursor}&limit=${CROPS_A_PAGE}`) : [];
  await loadThumbnails(crops.map((crop) => crop.id));
  if (group?.id !== state.group?.id) state.selected.clear();
  Object.assign(state, { group, crops, cursor, cropOffset: index - cursor });
}
