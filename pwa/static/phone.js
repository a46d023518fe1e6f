// The browser's services for an installed app: its worker, push and the camera. `src/browser/platform.rs` calls these.

const workers = /** @type {ServiceWorkerContainer | undefined} */ (navigator.serviceWorker);

/** Undefined where workers are off, as in some private windows. The app then needs the network to start. */
const registering = workers?.register("sw.js", { type: "module" }).catch(() => undefined);

// A page that was on its way while the worker took over the open ones was not among them.
const claim = { type: "claim", script: import.meta.url };
void workers?.ready.then(({ active }) => workers.controller ?? active?.postMessage(claim, []));

/** Wide enough for a code that fills a third of the picture. */
const SCAN_WIDTH = 800;

/** @param {() => void} offer Called once a newer version is stored whole. */
export async function watchForUpdate(offer) {
  const registration = await registering;
  if (!workers || !registration) return;
  const check = () => registration.waiting && registration.active && offer();
  const follow = () => registration.installing?.addEventListener("statechange", check);
  registration.addEventListener("updatefound", follow);
  follow();
  check();
  // Another tab took the update.
  let { controller } = workers;
  workers.addEventListener("controllerchange", () => {
    if (controller) offer();
    ({ controller } = workers);
  });
}

export async function lookForUpdate() {
  await (await registering)?.update().catch(() => undefined);
}

export async function takeUpdate() {
  const waiting = (await registering)?.waiting;
  if (!waiting) return location.reload();
  waiting.addEventListener("statechange", () => waiting.state !== "activating" && location.reload());
  waiting.postMessage({ type: "take over" }, []);
}

/** @param {{ type: string, computer: string, asks?: number }} message */
async function tellWorker(message) {
  if (await registering) (await workers?.ready)?.active?.postMessage(message, []);
}

/** @type {(computer: string, asks: number) => Promise<void>} */
export const showWaiting = (computer, asks) => tellWorker({ type: "waiting", computer, asks });

/** @param {string} computer */
export const forgetComputer = (computer) => tellWorker({ type: "forget", computer });

export const pushPermission = () => ("PushManager" in window ? Notification.permission : "unsupported");

export const askPushPermission = () => Notification.requestPermission();

/** @param {ArrayBuffer} bytes */
const toBase64Url = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes)))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");

/** Returns the public half, a dot, and the secret half. */
export async function makeSenderKey() {
  const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
  const { d } = await crypto.subtle.exportKey("jwk", pair.privateKey);
  return `${toBase64Url(await crypto.subtle.exportKey("raw", pair.publicKey))}.${d}`;
}

/**
 * Returns the JSON of the protocol's `Subscription`.
 * @param {string} senderKey
 * @param {boolean} mustBeNew
 */
export async function subscribe(senderKey, mustBeNew) {
  if (!workers || !(await registering)) throw new Error("There is no service worker");
  const [sender_public, sender_secret] = senderKey.split(".");
  const { pushManager } = await workers.ready;
  let held = await pushManager.getSubscription();
  if (held && (mustBeNew || toBase64Url(held.options.applicationServerKey ?? new ArrayBuffer(0)) !== sender_public)) {
    await held.unsubscribe();
    held = null;
  }
  held ??= await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: sender_public });
  const { endpoint, keys = {} } = held.toJSON();
  const [p256dh, auth] = [keys.p256dh, keys.auth].map((key) => key.replaceAll("=", ""));
  return JSON.stringify({ endpoint, p256dh, auth, sender_public, sender_secret, app: document.baseURI });
}

export async function unsubscribe() {
  await (await (await registering)?.pushManager?.getSubscription())?.unsubscribe();
}

/**
 * Shows the camera in `video` for as long as that is in the page, and passes on its pictures as RGBA.
 * @param {HTMLVideoElement} video
 * @param {(pixels: Uint8Array, width: number) => void} look
 */
export async function watchCamera(video, look) {
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: 1280 } });
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d", { willReadFrequently: true });
  Object.assign(video, { srcObject: stream, muted: true, playsInline: true, autoplay: true });
  const next = () => {
    if (!video.isConnected) return stream.getTracks().forEach((track) => track.stop());
    if (context && video.videoWidth > 0) {
      canvas.width = Math.min(video.videoWidth, SCAN_WIDTH);
      canvas.height = (video.videoHeight * canvas.width) / video.videoWidth;
      context.drawImage(video, 0, 0, canvas.width, canvas.height);
      look(new Uint8Array(context.getImageData(0, 0, canvas.width, canvas.height).data.buffer), canvas.width);
    }
    setTimeout(next, 150);
  };
  next();
}
