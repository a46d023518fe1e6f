// A first visit, opening a long session on a slow phone, and catching up when the network returns.

import { test as base, expect } from "../browser/support/fixtures.js";
import { gate, numberedWords, text } from "../browser/support/model.js";
import { median, repeat, report, tenfold } from "./figures.js";
import { Network } from "./network.js";

const test = base.extend({
  network: async ({ daemon }, use) => {
    const network = await Network.before(daemon);
    await use(network);
    network.close();
  },

  /** The unit and floor of a count of bytes. The browser does not fetch the floor, so its visit is still the first. */
  onTheWire: async ({ network }, use) => {
    await (await fetch(`${network.url}/healthz`)).text();
    const floor = network.bytes / 1000;
    network.bytes = 0;
    await use({ unit: "KB", floor, floorIs: "a page of two letters" });
  },
});

async function sessionOf(computer, entries) {
  const session = await computer.pleat(["new", "--agent", "demo"]);
  await computer.pleat(["send", session, `/history ${entries}`, "--wait"]);
  return session;
}

/** Runs in the page. Resolves in the frame after `selector` first matches, with the time since 1970. */
function timeOfShowing(selector) {
  return new Promise((resolve) => {
    const check = () => {
      if (!document.querySelector(selector)) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.timeOrigin + performance.now())));
    };
    const observer = new MutationObserver(check);
    observer.observe(document, { subtree: true, childList: true });
    check();
  });
}

test("first visit", async ({ daemon, network, onTheWire, session, tab }) => {
  await tab.open(network.route(await daemon.link(session)));
  await expect(tab.prompt).toBeEditable();
  report("First visit, bytes on the wire until the prompt works", network.bytes / 1000, { budget: 450, ...onTheWire });
  await expect(tab.button("Show the files")).toBeVisible();
  report("  with the parts that are fetched afterwards", network.bytes / 1000, { unit: "KB" });
});

for (const [entries, reportAtSize] of tenfold(1_000, 10_000)) {
  test(`first visit to ${entries} entries`, async ({ computer, daemon, network, onTheWire, tab }) => {
    await tab.open(network.route(await daemon.link(await sessionOf(computer, entries))));
    await expect(tab.prompt).toBeEditable();
    reportAtSize(`  to a session of ${entries} entries`, network.bytes / 1000, { budget: 450, ...onTheWire });
  });
}

const WAYS_TO_THE_FORM = {
  "to the form that `pleat` opens": async ({ computer, network, tab }) => {
    const [link] = (await computer.pleat(["--no-open"])).match(/http\S+/);
    await tab.open(network.route(link));
    await tab.prompt.fill("Go");
    await expect(tab.button("Send")).toBeEnabled();
  },
  "to mission control, and on to that form": async ({ daemon, network, tab }) => {
    await tab.open(network.route(await daemon.link()));
    await tab.button("New session").click();
    await expect(tab.prompt).toBeEditable();
  },
};

for (const [way, visit] of Object.entries(WAYS_TO_THE_FORM)) {
  for (const [sessions, reportAtSize] of [[0, report], ...tenfold(10, 100)]) {
    test(`first visit ${way}, with ${sessions} sessions`, async ({ computer, daemon, network, onTheWire, tab }) => {
      await repeat(sessions, () => computer.newSession({ agent: "demo" }));
      await visit({ computer, daemon, network, tab });
      const what = sessions ? `    with ${sessions} sessions` : `  ${way}`;
      reportAtSize(what, network.bytes / 1000, { budget: 450, ...onTheWire });
    });
  }
}

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });

  test("opening a long session", async ({ computer, daemon, network, onTheWire, tab }) => {
    const { page } = tab;
    const timeToShow = async (url, selector) => {
      await page.goto("about:blank");
      network.bytes = 0;
      await page.goto(url, { waitUntil: "commit" });
      const shownAt = await page.evaluate(timeOfShowing, selector);
      return (shownAt - (await page.evaluate(() => performance.timeOrigin))) / 1000;
    };
    await tab.open(network.route(await daemon.link()));
    await (await page.context().newCDPSession(page)).send("Emulation.setCPUThrottlingRate", { rate: 4 });
    const floor = median(await repeat(5, () => timeToShow(`${network.url}/healthz`, "body")));

    const sizes = [[600, report], ...tenfold(10_000, 1_000)];
    await repeat(sizes.length, async (round) => {
      const [entries, reportAtSize] = sizes[round];
      const session = await sessionOf(computer, entries);
      const time = median(await repeat(7, () => timeToShow(`${network.url}/s/${session}`, '[data-kind="turn_end"]')));
      reportAtSize(`Open ${entries} entries, CPU slowed 4 times, app cached`, time, {
        unit: "s",
        budget: 0.5,
        floor,
        floorIs: "a page of two letters",
      });
      reportAtSize("  bytes on the wire", network.bytes / 1000, { budget: 40, ...onTheWire });
    });
  });
});

const RETURNS = [true, false].flatMap((isAnnounced) => tenfold(1_000, 10_000).map((size) => [isAnnounced, ...size]));

for (const [isAnnounced, words, reportAtSize] of RETURNS) {
  const [how, rounds] = [isAnnounced ? "announced" : "unannounced", words === 1_000 ? 5 : 2];
  test(`the network returns ${how}, ${words} words on`, async ({ computer, context, daemon, model, network, tab }) => {
    const times = await repeat(rounds, async (round) => {
      const session = await computer.newSession();
      await tab.open(network.route(await daemon.link(session)));
      await model.reply([text("Before. "), gate(`cut-${round}`), text(numberedWords(1, words))], { over_ms: 5_000 });
      await tab.send("Go");
      await tab.expectReplies("Before.");
      network.cut();
      await context.setOffline(isAnnounced);
      await model.open(`cut-${round}`);
      await expect.poll(async () => (await computer.stored(session)).state.turn).toBeNull();

      const shown = tab.page.evaluate(timeOfShowing, '[data-kind="turn_end"]');
      const restoredAt = performance.timeOrigin + performance.now();
      network.restore();
      await context.setOffline(false);
      return ((await shown) - restoredAt) / 1000;
    });
    const dial = () =>
      tab.page.evaluate(async () => {
        const [started, socket] = [performance.now(), new WebSocket(`ws://${location.host}/v1/connect`)];
        await new Promise((resolve) => socket.addEventListener("open", resolve));
        socket.close();
        return (performance.now() - started) / 1000;
      });
    reportAtSize(`Caught up on ${words} words, ${how}, slowest of ${rounds}`, Math.max(...times), {
      unit: "s",
      budget: 0.5,
      floor: median(await repeat(5, dial)),
      floorIs: "opening a WebSocket",
    });
  });
}
