// Starts the app, and says so if it cannot start or has crashed.

import init, { start } from "./app.js";

/**
 * Replaces the page, which would otherwise look alive and do nothing.
 * @param {string} reason
 */
function giveUp(reason) {
  const message = document.createElement("p");
  message.setAttribute("role", "alert");
  message.textContent = reason;
  const reload = document.createElement("button");
  reload.className = "button primary";
  reload.textContent = "Reload";
  reload.addEventListener("click", () => location.reload());
  const splash = document.createElement("div");
  splash.id = "splash";
  splash.dataset.connection = "offline";
  splash.append(message, reload);
  document.body.replaceChildren(splash);
}

/** @param {unknown} error */
function noticeCrash(error) {
  if (error instanceof WebAssembly.RuntimeError) {
    giveUp("This page has crashed. Your sessions are safe on your computer.");
  }
}

addEventListener("error", (event) => noticeCrash(event.error));
addEventListener("unhandledrejection", (event) => noticeCrash(event.reason));

/** In pixels: a phone on its side, or above its keyboard. */
const SHORT_HEIGHT = 420;

/** iOS lays its keyboard over the page instead of shrinking it. So the page's unit of height follows what is left. */
function fitAboveKeyboard() {
  if (!visualViewport) return;
  const { style, clientHeight } = document.documentElement;
  // Zooming in also leaves less to see, and must not change the layout.
  const height = visualViewport.height * visualViewport.scale;
  const isCovered = clientHeight - height > 1;
  style.setProperty("--vh", isCovered ? `${height / 100}px` : "");
  style.setProperty("--safe-bottom", isCovered ? "0px" : "");
  // A media query would miss a keyboard that only covers the page.
  document.documentElement.toggleAttribute("data-short", height <= SHORT_HEIGHT);
  if (isCovered && visualViewport.scale === 1) scrollTo(0, 0);
}

fitAboveKeyboard();
visualViewport?.addEventListener("resize", fitAboveKeyboard);
visualViewport?.addEventListener("scroll", fitAboveKeyboard);

/** The keyboard takes room from a comment's panel, and so does the button that its first letter brings. */
function keepCommentInView() {
  document.querySelector(".comment textarea:focus")?.scrollIntoView({ block: "nearest" });
}

visualViewport?.addEventListener("resize", keepCommentInView);
addEventListener("input", keepCommentInView);

// For `src/shell/phone/presence.rs`, which is loaded a moment later.
for (const input of ["keydown", "input", "pointerdown"]) {
  addEventListener(input, () => (document.documentElement.dataset.hadInput = ""), { once: true, capture: true });
}

// The address changes as the user moves about, and the base must not change with it.
document.querySelector("base")?.setAttribute("href", document.baseURI);

init({ module_or_path: new URL("app.wasm", import.meta.url) }).then(start, (/** @type {unknown} */ error) => {
  console.error(error);
  giveUp("Pleat could not load. Check your connection, and that this browser allows WebAssembly.");
});
