// The main paths in WebKit, which every iPhone runs, and in Firefox.

import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";

import { By } from "selenium-webdriver";

import { test as base, expect } from "../browser/support/fixtures.js";
import { bash, gate, numberedWords, text, tool } from "../browser/support/model.js";
import { ENGINES, withWindow } from "./engines.js";

const [REPLIES, TURNS] = ['[data-kind="text"]', '[data-kind="turn_end"]'];

const test = base.extend({
  engine: ["", { option: true }],

  /** A server of the test's own, and the paths that it has been asked for. It refuses to be a proxy. */
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  outside: async ({}, use) => {
    const asked = [];
    const server = createServer(({ url }, response) => {
      if (url.startsWith("/")) asked.push(url);
      response.writeHead(url.startsWith("/") ? 200 : 403, { "access-control-allow-origin": "*" }).end("Outside");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use({ asked, host: `127.0.0.1:${server.address().port}` });
    server.closeAllConnections();
    server.close();
  },

  /** Paired, and showing `session`. */
  window: async ({ computer, daemon, engine, outside, session }, use, testInfo) => {
    await withWindow(engine, computer, outside.host, async (window) => {
      await window.driver.get(await daemon.link(session));
      await window.eventually("[data-connection]", "data-connection").toEqual(["connected"]);
      await use(window);
      fs.writeFileSync(testInfo.outputPath("window.png"), await window.driver.takeScreenshot(), "base64");
    });
  },
});

async function draw({ model, window }, name, input) {
  const ended = (await window.read(TURNS)).length;
  await model.reply([tool(`mcp__pleatui__${name}`, input)]);
  await model.reply([text("Drawn.")]);
  await window.send("Draw");
  await window.eventually(TURNS).toHaveLength(ended + 1);
}

const drawPage = (fixtures, html) => draw(fixtures, "emit_artifact", { title: "Page", alt: "A test page", html });

for (const engine of Object.keys(ENGINES)) {
  test.describe(engine, () => {
    test.use({ engine });

    test("pairs, streams, approves, reconnects and draws a chart", async ({ computer, model, relay, window }) => {
      await model.reply([text(numberedWords(1, 20)), gate("cut"), text(numberedWords(21, 40)), bash("echo ran > log.txt")]);
      await model.reply([text("**Done**, 日本語.")]);
      await window.send("Count, and then run it");
      await window.eventually(REPLIES).toEqual([numberedWords(1, 20).trim()]);

      await relay.program.end("SIGKILL");
      await window.eventually("[data-connection]", "data-connection").toEqual(["offline"]);
      await model.open("cut");
      await relay.start();
      await window.press("Allow");
      await window.eventually(TURNS, "data-outcome").toEqual(["completed"]);
      expect((await window.read(REPLIES)).join(" ")).toBe(`${numberedWords(1, 40)}Done, 日本語.`);
      expect(computer.read("log.txt")).toBe("ran\n");

      await window.driver.navigate().refresh();
      await window.eventually(TURNS).toHaveLength(1);
      expect(await computer.devices()).toHaveLength(1);
      await draw({ model, window }, "render_chart", { type: "bar", points: [{ x: "low", y: 10 }, { x: "high", y: 30 }] });
      await window.eventually("figure").toEqual([expect.stringMatching(/low.*high/s)]);
    });

    test("keeps an artifact in its frame", async ({ computer, model, outside, session, window }) => {
      const away = `http://${outside.host}`;
      const attempts = {
        sum: "1 + 1",
        page: "top.document.title",
        storage: "localStorage.length",
        keys: "new Promise((onsuccess, onerror) => Object.assign(indexedDB.open('pleat'), { onsuccess, onerror }))",
        fetch: `fetch("${away}/fetch")`,
        image: `new Promise((onload, onerror) => Object.assign(new Image(), { onload, onerror, src: "${away}/image" }))`,
      };
      const tries = Object.entries(attempts).map(([name, code]) => `(async () => (await (${code}), "${name}"))().catch(() => "no")`);
      const forged = `top.postMessage(JSON.stringify({ method: "prompt", text: "Forged", token: "" }), "*")`;
      await drawPage({ model, window }, `<p>Trying<script>${forged}; Promise.all([${tries}]).then((all) => host.prompt(all.join(" ")))</script>`);
      await window.eventually('[role="group"][aria-label^="The page asks"]').toEqual([expect.stringContaining("sum no no no no no")]);
      await window.press("Dismiss");

      const leave = `for (const target of [top, parent]) try { target.location = "${away}/above" } catch {}
        try { open("${away}/popup") } catch {}; location = "${away}/self";`;
      await drawPage({ model, window }, `<script>${leave}</script>`);
      await window.eventually("figure").toContainEqual(expect.stringContaining("tried to go to another"));

      await drawPage({ model, window }, "<input id=field><script>setInterval(() => { focus(); field.focus() }, 20)</script>");
      const box = window.driver.findElement(By.css('textarea[aria-label="Prompt"]'));
      await box.click();
      // Firefox lets an inert frame have the keyboard, so there the page has to be stopped and the keyboard given back.
      if (engine === "Firefox") {
        await window.eventually("figure").toContainEqual(expect.stringContaining("took the keyboard"));
        await window.eventually("textarea:focus").toHaveLength(1);
      }
      await [..."my own words"].reduce((keys, key) => keys.sendKeys(key).pause(60), window.driver.actions()).perform();
      expect(await box.getProperty("value")).toBe("my own words");

      expect(outside.asked).toEqual([]);
      expect(await computer.storedTexts(session, "prompt")).toEqual(["Draw", "Draw", "Draw"]);
      // The same browser does reach that server when it is allowed to.
      await window.driver.get(`${away}/allowed`);
      expect(outside.asked).toContain("/allowed");
    });
  });
}
