// Elements, requests and the line that says whether all is saved.

export const $ = (selector) => document.querySelector(selector);

/** Strings among the children become text, never markup. */
export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** A POST if there is a body. */
export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, body && post).catch(() => {
    throw new Error("the server does not answer. Start `ovow review` again: earlier decisions are safe");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function status(text, kind = "") {
  Object.assign($("#status"), { textContent: text, title: text, className: kind });
}

export function complain(text) {
  $("#error span").textContent = text;
  $("#error").hidden = !text;
}

const waiting = [];

/** Runs jobs in the order of the keys. A failure drops the rest, which were meant for the groups after it. */
export async function enqueue(job) {
  if (waiting.push(job) > 1) return;
  document.body.ariaBusy = true;
  try {
    for (; waiting.length; waiting.shift()) await waiting[0]();
  } catch (error) {
    waiting.length = 0;
    complain(error.message[0].toUpperCase() + error.message.slice(1));
  }
  document.body.ariaBusy = false;
}

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
