// Where the transcript is scrolled to, and how much of it is drawn.

import { expect, test } from "./support/fixtures.js";
import { gate, text, thinking } from "./support/model.js";

const paragraphs = (name, count) => Array.from({ length: count }, (_, n) => `${name} ${n}.\n\n`).join("");
const manyRows = (name, count) =>
  Array.from({ length: count }, (_, n) => [thinking("Hm."), text(`${name} ${n}.`)]).flat();
const words = (app, wanted) => app.transcript.getByText(wanted, { exact: true });
const topOf = async (locator) => (await locator.boundingBox()).y;

async function scrollTo(app, locator) {
  await locator.evaluate((element) => element.scrollIntoView());
  await expect(app.button("Go to the latest")).toBeVisible();
}

function setHidden(page, hidden) {
  return page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);
}

test("the view follows only at the bottom, and the line being read stays still @loopback", async ({ app, model }) => {
  const later = [...manyRows("Later", 130), gate("end"), text(" Bye.")];
  await model.reply([text(paragraphs("First", 60)), gate("more"), ...later]);
  await app.send("Go on");
  await expect(words(app, "First 59.")).toBeInViewport();

  await scrollTo(app, words(app, "First 20."));
  const top = await topOf(words(app, "First 20."));
  await model.open("more");
  await expect(words(app, "Later 90.")).toBeAttached();
  expect(await topOf(words(app, "First 20."))).toBe(top);
  // A row above changes its height.
  await app.rows("prompt").evaluate((prompt) => prompt.style.setProperty("height", "300px"));
  await expect.poll(async () => Math.round((await topOf(words(app, "First 20."))) - top)).toBe(0);

  await app.button("Go to the latest").click();
  await expect(words(app, "Later 129.")).toBeInViewport();
  await model.open("end");
  await expect(app.rows("turn_end")).toBeInViewport();
  await expect(app.button("Go to the latest")).toHaveCount(0);
});

test("a long live session keeps only its end in the page @loopback", async ({ app, model }) => {
  await model.reply(manyRows("Step", 200));
  await app.send("Go on");

  await expect(app.rows("turn_end")).toBeInViewport();
  expect(await app.transcript.locator("[data-kind]").count()).toBeLessThanOrEqual(200);
});

test("10,000 entries page in without a jump, and the page stays small @loopback", async ({ computer, daemon, tab }) => {
  test.slow();
  const session = await computer.pleat(["new", "--agent", "demo"]);
  await computer.pleat(["send", session, "/history 10000", "--wait"]);
  await tab.open(await daemon.link(session));
  await expect(tab.rows("turn_end")).toBeInViewport();

  const seen = await tab.transcript.evaluate(async (viewport) => {
    const list = viewport.querySelector("ol");
    let [mostRows, furthestJump] = [0, 0];
    while (!list.querySelector('[data-kind="prompt"]')) {
      viewport.scrollTo(0, 0);
      const first = list.firstElementChild;
      const top = first.getBoundingClientRect().top;
      // oxlint-disable-next-line no-await-in-loop -- One step at a time.
      await new Promise((resolve) => {
        viewport.dispatchEvent(new Event("scroll"));
        const observer = new MutationObserver(() => resolve(observer.disconnect()));
        observer.observe(list, { childList: true });
      });
      mostRows = Math.max(mostRows, list.childElementCount);
      furthestJump = Math.max(furthestJump, Math.abs(first.getBoundingClientRect().top - top));
    }
    return { mostRows, furthestJump };
  });
  expect(seen.mostRows).toBeLessThanOrEqual(200);
  expect(seen.furthestJump).toBeLessThanOrEqual(1);

  await expect(async () => {
    await tab.transcript.evaluate((viewport) => viewport.scrollBy(0, 2_000));
    await expect(tab.transcript).toContainText("Step 300 is done", { timeout: 100 });
  }).toPass({ intervals: [0] });
  await tab.button("Go to the latest").click();
  await expect(tab.rows("turn_end")).toBeInViewport();
});

test("a page that follows a long turn lets go of its start, and fetches that again @loopback", async ({
  computer,
  daemon,
  tab,
}) => {
  test.slow();
  const session = await computer.pleat(["new", "--agent", "demo"]);
  await tab.open(await daemon.link(session));
  await tab.send("/history 1200");
  await expect(tab.rows("turn_end")).toBeInViewport();
  const firstAtTheTop = () =>
    tab.transcript.evaluate(async (viewport) => {
      do {
        viewport.scrollTo(0, 0);
        viewport.dispatchEvent(new Event("scroll"));
        // oxlint-disable-next-line no-await-in-loop -- The app draws any rows that it holds in a timer before this one.
        await new Promise((resolve) => setTimeout(resolve));
      } while (viewport.scrollTop > 0);
      return Number(viewport.querySelector("[data-entry]").dataset.entry);
    });

  await computer.pleat(["stop"]);
  await tab.expectConnection("offline");
  expect(await firstAtTheTop()).toBeGreaterThan(500);
  await expect(tab.transcript).toContainText("Earlier rows will show once your computer answers.");
  await daemon.start();
  await expect.poll(firstAtTheTop, { intervals: [0] }).toBe(1);
});

test("a marker shows what came while the user was away @loopback", async ({ app, computer, model, session }) => {
  const afterMarker = app.transcript.locator(".unread + li");
  await model.reply([text("Seen.")]);
  await app.send("First");
  await app.expectTurns("completed");
  await expect(afterMarker).toHaveCount(0);

  const url = app.page.url();
  await app.page.goto("about:blank");
  await model.reply([text("Missed.")]);
  await computer.pleat(["send", session, "Second", "--wait"]);
  await app.open(url);
  await expect(afterMarker).toContainText("Second");

  await setHidden(app.page, true);
  await model.reply([text("Missed too.")]);
  await computer.pleat(["send", session, "Third", "--wait"]);
  await app.expectTurns("completed", "completed", "completed");
  await setHidden(app.page, false);
  await expect(afterMarker).toContainText("Third");

  await app.page.reload();
  await model.reply([text("Watched.")]);
  await app.send("Fourth");
  await app.expectTurns("completed", "completed", "completed", "completed");
  await expect(afterMarker).toHaveCount(0);
});

test("when a rewind removes every loaded row, older ones load @loopback", async ({
  app,
  daemon,
  model,
  newDevice,
  session,
}) => {
  await model.reply([text("Kept.")]);
  await app.send("First");
  await app.expectTurns("completed");
  await model.reply(manyRows("Step", 80));
  await app.send("Second");
  await app.expectTurns("completed", "completed");
  const other = await newDevice();
  await other.open(await daemon.link(session));
  await expect(words(other, "Step 79.")).toBeInViewport();
  await expect(other.rows("prompt")).toHaveCount(0);

  await app.rows("prompt").last().getByRole("button", { name: "Rewind or fork" }).click();
  await app.button("Rewind").click();
  await other.expectReplies("Kept.");
});

/** Runs in the page. The app's glue registers each callback that it makes, and unregisters it when that is freed. */
function countCallbacks() {
  const { prototype } = FinalizationRegistry;
  globalThis.callbacks = 0;
  for (const [name, step] of Object.entries({ register: 1, unregister: -1 })) {
    const original = prototype[name];
    prototype[name] = function (...args) {
      globalThis.callbacks += step;
      return original.apply(this, args);
    };
  }
}

test("going to and fro leaves no callbacks behind @loopback", async ({ daemon, session, tab: app }) => {
  await app.page.addInitScript(countCallbacks);
  await app.open(await daemon.link(session));
  const callbacks = () => app.page.evaluate(() => globalThis.callbacks);
  const goToAndFro = async () => {
    await app.page.getByRole("link", { name: "All sessions" }).click();
    await expect(app.button("New session")).toBeVisible();
    await app.page.goBack();
    await expect(app.button("Show the files")).toBeVisible();
  };
  await goToAndFro();
  const before = await callbacks();
  expect(before).toBeGreaterThan(0);
  for (let round = 0; round < 10; round++) await goToAndFro();
  // Each round stores what it saw. The few to spare are for what is loaded meanwhile.
  await expect.poll(callbacks).toBeLessThan(before + 20);
});
