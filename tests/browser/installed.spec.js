// The app as a phone has it: installed, started with no network, updated, and under a keyboard.

import { once } from "node:events";
import { createServer } from "node:http";
import { createConnection } from "node:net";

import { expect } from "./support/fixtures.js";
import { bash, text } from "./support/model.js";
import { test as base } from "./support/phone.js";

const NEXT = "assets/0123456789abcdef";

const test = base.extend({
  /** Stands before the daemon. Once `isUpdated`, it serves the app as another version, and no longer has the first. */
  site: async ({ daemon }, use) => {
    const site = { isUpdated: false, lacks: null };
    const [first] = (await (await fetch(daemon.url)).text()).match(/assets\/\w+/);
    const server = createServer(async ({ url }, response) => {
      const isMissing = site.isUpdated && (url.includes(first) || url.endsWith(site.lacks));
      if (isMissing) return response.writeHead(404).end();
      const real = await fetch(daemon.url + url.replace(NEXT, first), { headers: { "accept-encoding": "identity" } });
      const namesAssets = site.isUpdated && /html|javascript/.test(real.headers.get("content-type"));
      const body = namesAssets ? (await real.text()).replaceAll(first, NEXT) : Buffer.from(await real.arrayBuffer());
      response.writeHead(real.status, {
        "content-type": real.headers.get("content-type"),
        "cache-control": "no-store",
      });
      return response.end(body);
    });
    server.on("upgrade", ({ url, headers }, browser) => {
      const upstream = createConnection(daemon.port, "127.0.0.1");
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
      upstream.write(`GET ${url} HTTP/1.1\r\n${lines.join("")}\r\n`);
      browser
        .on("error", () => {})
        .pipe(upstream)
        .on("error", () => {})
        .pipe(browser);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use(Object.assign(site, { first, url: `http://127.0.0.1:${server.address().port}` }));
    server.closeAllConnections();
    server.close();
  },
});

const versionsLoaded = (page) =>
  page.evaluate(() => [
    ...new Set(performance.getEntriesByType("resource").flatMap(({ name }) => name.match(/assets\/\w+/) ?? [])),
  ]);

test("it is installable, starts with no network on what it last saw, and keeps a prompt for later", async ({
  computer,
  daemon,
  model,
  phone,
  relay,
  session,
}) => {
  await phone.open(await daemon.link(session));
  await model.reply([text("Remember this.")]);
  await phone.send("Before the tunnel");
  await phone.expectTurns("completed");
  await phone.expectInstalled();
  const devTools = await phone.context.newCDPSession(phone.page);
  expect(await devTools.send("Page.getInstallabilityErrors")).toEqual({ installabilityErrors: [] });
  await expect.poll(() => phone.stored()).toMatch(/\\"text\\":\\"Remember this/);
  await expect
    .poll(() => phone.stored())
    .toMatch(/\[{\\"id\\":\\"\w+\\",\\"seq\\":\d+,\\"title\\":\\"Before the tunnel/);

  const server = relay ?? daemon;
  await phone.page.goto("about:blank");
  await server.program.end("SIGTERM");
  await devTools.send("Network.clearBrowserCache");
  await phone.page.goto(server.url);
  await phone.expectConnection("offline");
  await phone.page.getByRole("link", { name: "Before the tunnel" }).click();
  await phone.expectReplies("Remember this.");
  await phone.send("In the tunnel");
  await phone.page.reload();
  await expect(phone.page.getByText("In the tunnel")).toBeVisible();
  await phone.expectReplies("Remember this.");

  await model.reply([text("Heard.")]);
  await server.start();
  await phone.expectReplies("Remember this.", "Heard.");
  expect(await computer.storedTexts(session, "prompt")).toEqual(["Before the tunnel", "In the tunnel"]);
});

test("a page that was loaded past the worker is taken over by it @loopback", async ({ daemon, phone, session }) => {
  await phone.open(await daemon.link(session));
  await phone.expectInstalled();
  // So is one that is on its way at the moment when the worker first takes over, which no test can time.
  const devTools = await phone.context.newCDPSession(phone.page);
  await Promise.all([phone.page.waitForEvent("load"), devTools.send("Page.reload", { ignoreCache: true })]);
  await phone.expectInstalled();
});

test("a newer page that was loaded past the worker gets its own, and is offered no update @loopback", async ({
  daemon,
  phone,
  session,
  site,
}) => {
  await phone.open((await daemon.link(session)).replace(daemon.url, site.url));
  await phone.expectInstalled();
  await phone.page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
  site.isUpdated = true;
  const devTools = await phone.context.newCDPSession(phone.page);
  await Promise.all([phone.page.waitForEvent("load"), devTools.send("Page.reload", { ignoreCache: true })]);
  await phone.expectInstalled();

  await phone.page.reload();
  await expect(phone.button("Show the files")).toBeVisible();
  expect(await versionsLoaded(phone.page)).toEqual([NEXT]);
  await expect(phone.button("Update")).toHaveCount(0);
});

test("an update is offered once it is whole, and versions never mix @loopback", async ({
  daemon,
  phone,
  session,
  site,
}) => {
  await phone.open((await daemon.link(session)).replace(daemon.url, site.url));
  await phone.expectInstalled();
  // The app's own look for an update must be over, or the one below would join it and find nothing.
  await phone.page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
  await phone.prompt.fill("A draft");
  const reload = async () => {
    await phone.page.reload();
    await expect(phone.button("Show the files")).toBeVisible();
  };

  Object.assign(site, { isUpdated: true, lacks: "views.css" });
  const outcome = await phone.page.evaluate(async () => {
    const { installing } = await (await navigator.serviceWorker.ready).update();
    await new Promise((resolve) => installing.addEventListener("statechange", resolve));
    return installing.state;
  });
  expect(outcome).toBe("redundant");
  await reload();
  expect(await versionsLoaded(phone.page)).toEqual([site.first]);

  site.lacks = null;
  await reload();
  await expect(phone.button("Update")).toBeVisible();
  await reload();
  expect(await versionsLoaded(phone.page)).toEqual([site.first]);
  await Promise.all([phone.page.waitForEvent("load"), phone.button("Update").click()]);
  await expect(phone.button("Show the files")).toBeVisible();
  expect(await versionsLoaded(phone.page)).toEqual([NEXT]);
  await expect(phone.prompt).toHaveValue("A draft");
});

test.describe("on a phone", { tag: "@loopback" }, () => {
  test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });

  test("it keeps out of the notch, and above a keyboard that lies over the page", async ({ app, context, model }) => {
    const devTools = await context.newCDPSession(app.page);
    await devTools.send("Emulation.setSafeAreaInsetsOverride", { insets: { top: 59, bottom: 34 } });
    await model.reply([bash(`touch ${"long-name ".repeat(80)}`)]);
    await app.send("Go");
    await expect(app.button("Allow")).toBeEnabled();
    const expectWithin = async (top, bottom) => {
      for (const part of [
        app.button("Context map"),
        app.button("Allow"),
        app.button("Deny"),
        app.prompt,
        app.connection,
      ]) {
        const { y, height } = await part.boundingBox();
        expect([y >= top, y + height <= bottom], `${part} is at ${y} to ${y + height}`).toEqual([true, true]);
      }
    };
    await expectWithin(59, 844 - 34);

    // As on iOS, where only the visual viewport shrinks.
    await app.page.evaluate(() => {
      Object.defineProperty(visualViewport, "height", { value: 508 });
      visualViewport.dispatchEvent(new Event("resize"));
    });
    await expectWithin(59, 508);
  });
});
