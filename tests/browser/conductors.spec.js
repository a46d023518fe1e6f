// The contract between Pleat and a conductor, with pi as the agent.

import { pi as agent } from "./support/agents/pi.js";
import { audit } from "./support/audit.js";
import { behaving, configureConductors, EXAMPLE, readLog, test } from "./support/conductors.js";
import { ContextMap } from "./support/context-map.js";
import { codeIn, longLog } from "./support/context.js";
import { expect } from "./support/fixtures.js";
import { text } from "./support/model.js";
import { descendantsOf } from "./support/processes.js";

test.use({ agent });

const results = async (context) => (await context.map()).blocks.filter(({ kind }) => kind === "tool_result");
const history = async (model) => (await model.requests()).at(-1).conversation.map((message) => message.text);

/** Sends one more request, and expects it to begin with all of the one before. */
async function expectNoEdit(context, prompt) {
  const before = await history(context.model);
  await context.turn(prompt);
  expect((await history(context.model)).slice(0, before.length)).toEqual(before);
}

const outside = (id) => [`outside-${id}`, ["pleat", "conductor", id]];
const HOSTS = { "in the daemon": (id) => id, "in a process of its own": (id) => `outside-${id}` };

for (const [host, named] of Object.entries(HOSTS)) {
  test.describe(`a conductor ${host}`, () => {
    test.beforeEach(({ computer }) => {
      configureConductors(computer, Object.fromEntries(["frugal", "handoff"].map(outside)));
    });

    test("holds requests, yields to the user, outlasts a restart and leaves its folds @loopback", async ({
      beginSteered,
      computer,
      stoppedDaemon: daemon,
      tab,
    }) => {
      const context = await beginSteered("marzipan", "nougat");
      await context.run("set", "tail", "300");
      const [kept] = await results(context);
      await context.run("fold", kept.id);
      await context.run("unfold", kept.id);
      await context.run("set", "conductor", named("frugal"));
      await readLog(context, longLog("fudge", 900));
      expect(await context.lastRequest()).not.toContain("fudge");

      await context.run("set", "budget", String((await context.map()).tokens - 500));
      expect(await context.nextRequest("the batch")).toMatch(/^(?=.*marzipan)(?!.*nougat)/);
      expect(await context.status(/^Under budget/)).toMatchObject({ id: named("frugal"), label: "Frugal", hold_ms: 1000 });
      await context.run("set", "budget", "100000");

      await computer.pleat(["stop"]);
      await daemon.start();
      await tab.expectConnection("connected");
      await expectNoEdit(context, "the restart");
      await readLog(context, longLog("toffee", 900));
      expect(await context.lastRequest()).not.toContain("toffee");

      await context.run("set", "conductor", "none");
      await expectNoEdit(context, "the detaching");
      await context.turn("recall it", context.call("recall", codeIn((await results(context)).at(-1).digest)));
      expect(await context.lastRequest()).toContain("toffee");
      await readLog(context, longLog("brittle", 900));
      expect(await context.lastRequest()).toContain("brittle");
      await expect.poll(() => descendantsOf(daemon.program.pid).filter((it) => it.command.includes(" conductor "))).toEqual([]);
    });

    test("takes its locks only with consent, asks the model, and is frozen when it goes @loopback", async ({
      beginSteered,
      model,
    }) => {
      const context = await beginSteered("marzipan", "nougat");
      const [first] = await results(context);
      await context.run("fold", first.id, "--digest", "My own words.");
      await context.run("set", "tail", "300");
      expect(await context.fails("set", "conductor", named("handoff"))).toMatch(/are cleared: 1.*Add --yes/s);
      expect(await context.map()).toMatchObject({ conductor: null, tail: 300 });

      await context.run("set", "conductor", named("handoff"), "--yes");
      expect((await results(context))[0].folded).toBe(false);
      expect(await context.fails("fold", first.id)).toContain("conductor");
      expect(await context.fails("set", "tail", "500")).toContain("conductor");
      await model.reply([text("Two logs were read.")], { when: "nougat" });
      await context.run("set", "budget", String((await context.map()).tokens));
      await expect.poll(async () => (await context.map()).groups).toHaveLength(1);
      expect((await context.map()).conductor.spent.completions).toBe(1);
      expect(await context.nextRequest("the briefing")).toMatch(/^(?=.*Two logs were read)(?!.*(marzipan|nougat))/);

      await context.run("set", "conductor", "none");
      expect(await context.map()).toMatchObject({ conductor: null, tail: 0 });
      await expectNoEdit(context, "the detaching");
      await context.run("reset");
      expect(await context.nextRequest("the reset")).toContain("marzipan");
    });
  });
}

test("the manual's example keeps under the budget @loopback", async ({ beginSteered, computer }) => {
  configureConductors(computer, { "oldest-first": EXAMPLE });
  const context = await beginSteered("marzipan", "nougat");
  await context.run("set", "conductor", "oldest-first");
  await context.run("set", "budget", String((await context.map()).tokens - 200));
  expect(await context.nextRequest("more")).toMatch(/^(?=.*nougat)(?!.*marzipan)/);
  expect(await context.status(/^Blocks folded: 1\.$/)).toMatchObject({ label: "Oldest first" });
});

test("one that hangs, raves, babbles or crashes costs a request its hold and nothing more @loopback", async ({
  beginSteered,
  computer,
  tab,
}) => {
  const ways = Object.fromEntries(["hangs", "raves", "bloats", "babbles", "crashes"].map((way) => [way, behaving(way)]));
  configureConductors(computer, { ...ways, absent: ["no-such-program"] });
  const context = await beginSteered("marzipan");
  await context.run("set", "conductor", "hangs");
  for (const prompt of ["one", "two"]) await expectNoEdit(context, prompt);
  expect((await context.map()).conductor).toMatchObject({ timeouts: 2, hold_ms: 300 });

  expect(await context.fails("set", "conductor", "absent")).toMatch(/no-such-program.*Check its command/s);
  expect(await context.fails("set", "conductor", "frugl")).toContain("Use one of: frugal, doorman");
  expect((await context.map()).conductor.id).toBe("hangs");

  await context.run("set", "conductor", "raves");
  await expectNoEdit(context, "three");
  expect((await context.status(/^<b>unknown-id bolted not-foldable too-long bolted invalid-group<\/b>$/)).timeouts).toBe(1);

  await context.run("set", "conductor", "bloats");
  await expectNoEdit(context, "three again");
  await context.status(/^too-long$/);

  await context.run("set", "conductor", "babbles");
  await expectNoEdit(context, "four");
  await expect(tab.rows("notice").last()).toContainText("babbles sent a line that is no message of the protocol");

  await context.run("set", "conductor", "crashes");
  await context.turn("five");
  await expect(tab.rows("notice").last()).toContainText('crashes exited with code 3, saying "Out of ideas"');
  expect(await context.nextRequest("six")).toMatch(/^(?=.*Its last words)(?!.*marzipan)/);
  expect((await context.map()).conductor).toBe(null);
  await context.run("unfold", (await results(context))[0].id);
  expect(await context.nextRequest("seven")).toContain("marzipan");
});

test("thermocline runs the scorer that the configuration names, and names it @loopback", async ({
  beginSteered,
  computer,
  model,
}) => {
  const scorer = computer.writeInHome(
    "my scorer.cjs",
    `const { blocks } = JSON.parse(require("fs").readFileSync(0, "utf8"));
    console.log(JSON.stringify({ scores: blocks.map(({ text }) => (text.includes("nougat") ? 0 : 1)) }));`,
  );
  computer.configure(`[conductors.thermocline]\nscorer = ${JSON.stringify([process.execPath, scorer])}\n`);
  const context = await beginSteered("marzipan");
  await readLog(context, longLog("nougat", 900));
  await readLog(context, longLog("fudge"));
  await context.run("set", "conductor", "thermocline");
  let budget = Math.round((await context.map()).tokens / 0.85);
  // The scores are picked up at the first event after they are ready.
  const foldsAfterAnEvent = async () => {
    await context.run("set", "budget", String(budget++));
    return (await results(context)).map(({ folded }) => folded);
  };
  await expect.poll(foldsAfterAnEvent).toEqual([false, true, false]);
  await context.status(/Scorer: my scorer\.cjs\.$/);
  expect(await model.progress()).toHaveLength(6);
});

test("the map attaches a conductor, shows its figures and replays the session", async ({ beginSteered, computer, tab }) => {
  configureConductors(computer, { raves: behaving("raves") });
  const [context, map] = [await beginSteered("marzipan", "nougat"), new ContextMap(tab)];
  const conductor = map.region("Conductor");
  const pick = async (name) => {
    await conductor.getByRole("button", { name: /^Conductor/ }).click();
    await map.dialog.getByRole("button", { name: new RegExp(`^${name}`) }).click();
  };
  await map.open();
  await conductor.getByRole("button", { name: "Conductor none" }).click();
  await expect(map.dialog.getByRole("listitem")).toHaveCount(8);
  await expect(map.dialog.getByRole("listitem").first()).toContainText(/^frugal ?recommended/);
  await audit(tab.page, "the picker of conductors");
  await map.dialog.getByRole("button", { name: /^handoff/ }).click();
  await expect(map.dialog).toContainText(/You cannot fold.*The agent cannot unfold.*which you pay for/);
  await map.confirm("Cancel");
  expect((await context.map()).conductor).toBe(null);
  await pick("handoff");
  await map.confirm("Attach");
  await expect(conductor).toContainText(/handoff.*Waiting for 90%.*holds no request/);

  await pick("raves");
  await expect(conductor).toContainText("Conductor raves");
  await context.turn("more");
  await expect(conductor).toContainText(/<b>unknown-id.*held \d+ of 300 ms · 1 time-out$/);

  await pick("frugal");
  await expect(conductor).toContainText("Conductor frugal");
  await context.run("set", "budget", String((await context.map()).tokens - 500));
  await context.turn("the batch");
  await expect(conductor).toContainText("Under budget");
  const folded = map.squares(/folded/);
  await expect(folded.first()).toBeVisible();

  await map.button("Replay").click();
  const slider = map.panel.getByRole("slider", { name: "Request" });
  await slider.press("Home");
  await expect(map.region("Replay")).toHaveText("request 1 of 6 · turn 1");
  await expect(map.squares(/./)).toHaveCount(2);
  await slider.fill("5");
  await expect(map.region("Replay")).toHaveText("request 5 of 6 · turn 3");
  await expect(map.squares(/^Tool result/)).toHaveCount(2);
  await expect(folded).toHaveCount(0);
  await map.square(3).dblclick();
  await expect(tab.alert).toContainText("Slide back to now");
  await audit(tab.page, "the replay");
  await slider.fill("6");
  await expect(folded.first()).toBeVisible();
  await slider.fill("1");
  await expect(map.squares(/./)).toHaveCount(2);
  await map.button("Log").click();
  await expect(map.region("Log")).toContainText(/frugal (folded|grouped).*attached frugal.*attached handoff/);
  await pick("none");
  await expect(conductor).toHaveText("Conductor none");
});
