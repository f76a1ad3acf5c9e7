// Shows the view that the URL's query names, and keeps it current. The coordinator renders and
// escapes every view; this script only ever writes plain text of its own.

const [view, login, trouble, dialog] = ["#view", "#login", "#trouble", "dialog"].map((selector) =>
  document.querySelector(selector),
);
const TOKEN = `swarm token ${location.pathname}`;
let shown = { query: null, tag: "" };
let loading = new AbortController();
let timer;
let action;

async function call(path, { body, headers, signal } = {}) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    // With credentials, a refusal would open the browser's own password prompt.
    credentials: "omit",
    signal,
    headers: {
      Authorization: `Bearer ${localStorage.getItem(TOKEN) ?? ""}`,
      "Content-Type": "application/json",
      ...headers,
    },
  });
  if (response.status < 400) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? response.statusText), { status: response.status });
}

// Changes `old` into `next` in place, so that focus, scrolling, typing and open details survive.
function morph(old, next) {
  if (old.isEqualNode(next)) return;
  if (old.nodeName !== next.nodeName || old.id !== next.id) return old.replaceWith(next);
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = next.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    if (name === "open") continue;
    if (next.hasAttribute(name)) old.setAttribute(name, next.getAttribute(name));
    else old.removeAttribute(name);
  }
  const wanted = [...next.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  const kept = new Set([...old.children].map((child) => child.id));
  wanted.forEach((node, index) => {
    const present = old.childNodes[index];
    if (!present || (node.id && !kept.has(node.id))) old.insertBefore(node, present ?? null);
    else morph(present, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function tellTimes(root) {
  const units = [["d", 86400], ["h", 3600], ["min", 60]];
  for (const time of root.querySelectorAll("time[data-at]")) {
    const age = Date.now() / 1000 - time.dataset.at;
    const [unit, length] = units.find(([, length]) => age >= length) ?? [];
    const text = unit ? `${Math.floor(age / length)} ${unit} ago` : "just now";
    if (time.textContent !== text) time.textContent = text;
    time.title ||= new Date(time.dataset.at * 1000).toLocaleString();
  }
}

function show(markup, isAnother) {
  const template = document.createElement("template");
  template.innerHTML = markup;
  const next = template.content.firstElementChild;
  tellTimes(next);
  for (const paste of next.querySelectorAll(".paste")) {
    paste.append(Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" }));
  }
  const log = view.querySelector("#log");
  const isFollowing = !log || log.scrollTop + log.clientHeight >= log.scrollHeight - 20;
  if (isAnother || !view.firstElementChild) view.replaceChildren(next);
  else morph(view.firstElementChild, next);
  if (isFollowing) view.querySelector("#log")?.scrollTo(0, 1e9);
  for (const field of view.querySelectorAll("#filters [name]")) {
    const value = new URLSearchParams(location.search).get(field.name) ?? "";
    if (field.value !== value) field.value = value;
  }
  document.title = `${next.dataset.title} · Swarm`;
}

function subject(query) {
  const parameters = new URLSearchParams(query);
  return ["view", "job", "batch"].map((name) => parameters.get(name)).join();
}

function askForToken(complaint = "") {
  localStorage.removeItem(TOKEN);
  loading.abort();
  clearTimeout(timer);
  shown = { query: null, tag: "" };
  view.replaceChildren();
  document.title = "Swarm";
  login.hidden = false;
  login.querySelector(".complaint").textContent = complaint;
  login.token.focus();
}

async function refresh() {
  if (!localStorage.getItem(TOKEN)) return login.hidden && askForToken();
  clearTimeout(timer);
  loading.abort();
  const { signal } = (loading = new AbortController());
  const [query, began] = [location.search, performance.now()];
  try {
    const headers = query === shown.query ? { "If-None-Match": shown.tag } : {};
    const response = await call(`view${query}`, { headers, signal });
    if (response.status !== 304) {
      const isAnother = shown.query === null || subject(query) !== subject(shown.query);
      show(await response.text(), isAnother);
      shown = { query, tag: response.headers.get("ETag") };
      if (isAnother) reveal();
    }
    login.hidden = trouble.hidden = true;
    tellTimes(view);
  } catch (error) {
    if (signal.aborted) return;
    if ([401, 403].includes(error.status)) return askForToken("This token is unknown, has ended or may not read.");
    trouble.textContent = error.status ? error.message : "The coordinator does not answer. Trying again…";
    trouble.hidden = false;
  }
  // A large view is asked for less often, so that an open tab keeps no core busy.
  const rest = Math.min(8 * (performance.now() - began), 5000);
  if (!document.hidden) timer = setTimeout(refresh, Math.max(view.firstElementChild?.dataset.pause ?? 1000, rest));
}

// Goes to the URL's anchor, or else to the start of the view.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  target?.closest("details")?.setAttribute("open", "");
  if (target) target.scrollIntoView({ block: "center" });
  else scrollTo(0, 0);
  if (!target) view.querySelector("main")?.focus({ preventScroll: true });
}

function filter(form) {
  const parameters = new URLSearchParams(location.search);
  parameters.delete("page");
  for (const [name, value] of new FormData(form)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  history.replaceState(null, "", `?${parameters}`);
  refresh();
}

function confirmAction(button) {
  action = button.dataset;
  const form = dialog.querySelector("form");
  form.reset();
  form.querySelector("h2").textContent = action.question;
  form.querySelector(".prose").textContent = action.consequence;
  form.querySelector(".complaint").textContent = "";
  form.querySelector(".primary").textContent = button.textContent;
  form.reason.parentElement.hidden = action.act === "cancel";
  form.reason.required = action.act === "dismiss";
  dialog.showModal();
}

const REQUESTS = {
  cancel: ({ job }) => [`v1/jobs/${job}/cancel`, {}],
  approve: ({ job }, reason) => [`v1/jobs/${job}/signals`, { name: "approve", data: { reason } }],
  dismiss: ({ job, finding }, reason) => [`v1/reports/${job}/dismissals`, { finding, reason }],
};

async function download({ path, name }) {
  const href = URL.createObjectURL(await (await call(path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function copy(button) {
  // The clipboard's own interface is missing on a farm without TLS.
  getSelection().selectAllChildren(button.previousElementSibling);
  if (document.execCommand("copy")) button.textContent = "Copied";
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (!target) return;
  const href = target.getAttribute("href");
  if (href?.startsWith("?") && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    history.pushState(null, "", href);
    if (target.closest(".pager")) view.querySelector("#filters")?.scrollIntoView({ block: "center" });
    refresh();
  } else if (target.matches("[data-act]")) confirmAction(target);
  else if (target.matches("[data-close]")) dialog.close();
  else if (target.matches("[data-path]")) download(target.dataset);
  else if (target.matches(".copy")) copy(target);
  else if (target.matches("#leave")) askForToken();
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const links = [...view.querySelectorAll("a.title")];
  const step = { j: 1, k: -1 }[event.key];
  const target = step
    ? links[links.indexOf(document.activeElement) + step]
    : event.key === "/" && view.querySelector("[type=search]");
  if (target) {
    event.preventDefault();
    target.focus();
  }
});

view.addEventListener("input", (event) => filter(event.target.form));
document.addEventListener("submit", (event) => event.preventDefault());

dialog.addEventListener("submit", async ({ target: form }) => {
  const [path, body] = REQUESTS[action.act](action, form.reason.value);
  try {
    await call(path, { body });
    dialog.close();
    refresh();
  } catch (error) {
    form.querySelector(".complaint").textContent = error.message;
  }
});

login.addEventListener("submit", () => {
  localStorage.setItem(TOKEN, login.token.value.trim());
  login.reset();
  refresh();
});

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", location.pathname + location.search);
    try {
      localStorage.setItem(TOKEN, (await (await call("login", { body: { code } })).json()).token);
    } catch (error) {
      if (!localStorage.getItem(TOKEN)) return askForToken(error.message);
    }
  }
  refresh();
}

addEventListener("popstate", start);
addEventListener("storage", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
start();
