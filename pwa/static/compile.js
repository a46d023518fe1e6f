// Starts compiling the app while its modules are still on their way. `boot.js` waits for it, and reports a failure.

/** @param {HTMLScriptElement} script */
const compileBeside = async (script) => WebAssembly.compileStreaming(fetch(new URL("app.wasm", script.src)));

// oxlint-disable-next-line no-unused-vars -- A classic script's names are global.
const firstModule = compileBeside(/** @type {HTMLScriptElement} */ (document.currentScript));
