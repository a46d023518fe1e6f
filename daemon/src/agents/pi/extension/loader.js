// Written by `pleat bridge install`, and taken away by `pleat bridge remove`.
// It lets a pi in a terminal appear in Pleat. The rest is in Pleat's own folder, where each upgrade renews it.

const STATE_FOLDER = "";

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function pleat(pi) {
  pi.on("session_start", async (_, context) => {
    // A pi that Pleat starts is given the bridge by Pleat, and one in a script is nobody's to watch.
    if (context.mode !== "tui") return;
    // Pleat may have been removed since.
    const bridge = await import(`${STATE_FOLDER}/pi-bridge/terminal.js`).catch(() => undefined);
    bridge?.attach(pi, context, STATE_FOLDER);
  });
}
