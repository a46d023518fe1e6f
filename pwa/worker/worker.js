// The service worker: starts the app with no network, shows pushes, and answers an ask from its notification.
//
// Invariant: a page and all that it loads are of one version. Each version is stored whole before it is offered, under
// addresses that hold its hash, and it takes over only when the user says so or no tab is open.

import init, { answer } from "./app.js";

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const { registration } = worker;
const { scope } = registration;

const VERSIONS = `${scope}assets/`;
const ACTIVE = `${scope}active`;
const COUNTS = `${scope}waiting/`;

/**
 * As `daemon/src/push/message.rs` writes them.
 * @typedef {{ computer: string, waiting: number, session: string?, ask: number?, allow: string?, deny: string? }} About
 * @typedef {{ title: string, body: string, navigate: string, tag: string, data: About }} Pushed
 */

/**
 * @param {string} folder Of this version.
 * @param {string[]} names Of all its files.
 */
export function serve(folder, names) {
  const version = `${scope}${folder}/`;
  worker.addEventListener("install", (event) => {
    event.waitUntil(caches.open(version).then((cache) => cache.addAll(names.map((name) => version + name))));
  });
  worker.addEventListener("activate", (event) => event.waitUntil(takeOver(version)));
  worker.addEventListener("fetch", (event) => {
    const address = storedAddress(event.request, version);
    if (address) event.respondWith(stored(address).then((response) => response ?? fetch(event.request)));
  });
  worker.addEventListener("message", (event) => {
    const { type, computer, asks, script } = event.data;
    if (type === "take over") event.waitUntil(worker.skipWaiting());
    // A page of a newer version is left to its own worker.
    if (type === "claim" && script.startsWith(version)) event.waitUntil(worker.clients.claim());
    if (type === "waiting") event.waitUntil(noteWaiting(computer, asks));
    if (type === "forget") {
      event.waitUntil(Promise.all([noteWaiting(computer, 0), takeDown((about) => about.computer === computer)]));
    }
  });
  worker.addEventListener("push", (event) => event.waitUntil(showPush(event.data?.json().notification)));
  worker.addEventListener("notificationclick", (event) => {
    event.waitUntil(event.action ? answerAsk(event.notification, event.action, version) : openApp(event.notification));
  });
}

/** @param {string} address */
const stored = (address) => caches.match(address, { ignoreVary: true }).catch(() => undefined);

/**
 * @param {Request} request
 * @param {string} version
 */
function storedAddress({ url, mode, method }, version) {
  if (method !== "GET" || !url.startsWith(scope)) return undefined;
  if (url.startsWith(VERSIONS)) return url;
  if (mode !== "navigate") return undefined;
  const [route] = url.slice(scope.length).split(/[?#]/);
  if (route === "" || route === "new") return `${version}index.html`;
  return /^s\/[^/]+$/.test(route) ? `${version}session.html` : undefined;
}

/** @param {string} version */
async function takeOver(version) {
  // A tab that is still open may yet load a part of the version that it has. One that is later is being installed.
  const previous = await (await stored(ACTIVE))?.text();
  const versions = (await caches.keys()).filter((name) => name.startsWith(VERSIONS));
  const older = versions.slice(0, Math.max(0, versions.indexOf(version))).filter((name) => name !== previous);
  await Promise.all(older.map((name) => caches.delete(name)));
  await (await caches.open(ACTIVE)).put(ACTIVE, new Response(version));
  await worker.clients.claim();
}

/**
 * Sets the badge to the sum over all computers, and takes down what one of them no longer asks.
 * @param {string} computer
 * @param {number} asks
 */
async function noteWaiting(computer, asks) {
  const counts = await caches.open(COUNTS);
  await (asks > 0 ? counts.put(COUNTS + computer, new Response(String(asks))) : counts.delete(COUNTS + computer));
  const all = await Promise.all((await counts.matchAll()).map((count) => count.text()));
  await navigator.setAppBadge?.(all.reduce((sum, count) => sum + Number(count), 0)).catch(() => undefined);
  if (asks === 0) await takeDown((about) => about.computer === computer && about.ask !== null);
}

/** @param {string} computer */
async function waitingOn(computer) {
  return Number((await (await stored(COUNTS + computer))?.text()) ?? 0);
}

/** @param {(about: About) => boolean} isStale */
async function takeDown(isStale) {
  const shown = (await registration.getNotifications?.().catch(() => undefined)) ?? [];
  for (const notification of shown) if (isStale(notification.data)) notification.close();
}

/**
 * Always shows something, since a browser ends a subscription whose pushes show nothing.
 * @param {Pushed} pushed
 */
async function showPush({ title, body, navigate, tag, data }) {
  const actions = [];
  if (data.allow !== null) actions.push({ action: "allow", title: "Allow" });
  if (data.deny !== null) actions.push({ action: "deny", title: "Deny" });
  await show(title, { body, tag, data: { ...data, navigate }, actions, requireInteraction: data.ask !== null });
  await noteWaiting(data.computer, data.waiting);
  if (data.session && data.ask === null) await takeDown(({ session, ask }) => session === data.session && ask !== null);
}

/**
 * @param {string} title
 * @param {NotificationOptions & { actions?: { action: string, title: string }[] }} options
 */
function show(title, options) {
  const look = { icon: `${scope}icon-192.png`, badge: `${scope}badge.png`, renotify: true };
  return registration.showNotification(title, { ...look, ...options });
}

/**
 * @param {Notification} notification
 * @param {string} action
 * @param {string} version
 */
async function answerAsk(notification, action, version) {
  const { data, tag } = notification;
  notification.close();
  const send = async () => {
    await init({ module_or_path: (await stored(`${version}app.wasm`)) ?? new URL(`${version}app.wasm`) });
    return answer(data.computer, data.session, data.ask, data[action]);
  };
  const left = Math.max(0, (await waitingOn(data.computer)) - 1);
  const problem = await send().catch(() => "Open Pleat, and answer there.");
  if (problem) await show("Your answer was not confirmed", { body: problem, tag, data: { ...data, ask: null } });
  else await noteWaiting(data.computer, left);
}

/** @param {Notification} notification */
async function openApp(notification) {
  notification.close();
  const { navigate } = notification.data;
  const address = navigate.startsWith(scope) ? navigate : scope;
  const tabs = await worker.clients.matchAll({ type: "window" });
  const tab = tabs.find(({ url }) => url === address.split("#")[0]) ?? tabs[0];
  if (!tab) return worker.clients.openWindow(address);
  await tab.focus().catch(() => undefined);
  return tab.navigate(address);
}
