// What is pi's own about its context: compaction, rules that follow the model, and a pi in a terminal that attaches.

import * as fs from "node:fs";
import { join } from "node:path";

import { test as base, exchange, goBack, steer, WORK } from "./support/agents/index.js";
import { pi as agent } from "./support/agents/pi.js";
import { behaving, configureConductors } from "./support/conductors.js";
import { codeIn, Context, longLog } from "./support/context.js";
import { expect } from "./support/fixtures.js";
import { gate, text, thinking } from "./support/model.js";
import { descendantsOf, installed, killIfAlive, Program } from "./support/processes.js";

const LOADER = ".pi/agent/extensions/pleat.js";
const SETTINGS = ".pi/agent/settings.json";
const [UP, DOWN] = ["\x1b[A", "\x1b[B"];
const ON_A_TERMINAL = ["--quiet", "--return", "--command", "stty cols 200 rows 50; exec pi", "/dev/null"];

const test = base.extend({
  /** Starts pi's own interface on a pseudo-terminal. */
  openTerminal: async ({ computer }, use) => {
    const opened = [];
    await use(async () => {
      const env = { ...computer.env, TERM: "xterm-256color" };
      const terminal = new Program(installed("script"), ON_A_TERMINAL, { env, cwd: computer.folder, input: null });
      opened.push(terminal);
      const shows = (words) => expect.poll(() => terminal.stdout).toContain(words);
      const enter = async (words) => {
        terminal.type(words);
        await shows(words);
        terminal.type("\r");
      };
      await shows("pleat.js");
      return Object.assign(terminal, { shows, enter });
    });
    for (const terminal of opened.filter(({ running }) => running)) {
      for (const { pid } of [terminal, ...descendantsOf(terminal.pid)]) killIfAlive(pid);
    }
  },
});
test.use({ agent });

const sessions = async (computer) => JSON.parse(await computer.pleat(["ls", "--json"]));
const previews = async (context) => (await context.map()).blocks.map(({ preview }) => preview);

function addSettings(computer, more) {
  const settings = JSON.parse(fs.readFileSync(join(computer.home, SETTINGS), "utf8"));
  computer.writeInHome(SETTINGS, { ...settings, ...more });
}

async function expectAttached(computer, count = 1) {
  const attached = async () => (await sessions(computer)).filter((it) => it.activity === "Open in a terminal");
  await expect.poll(attached).toHaveLength(1);
  expect(await sessions(computer)).toHaveLength(count);
  return (await attached())[0].id;
}

test("a terminal's pi attaches, is prompted and folded, and outlives the daemon @loopback", async ({
  computer,
  model,
  openTerminal,
  stoppedDaemon: daemon,
  tab,
}) => {
  test.slow();
  expect(await computer.pleatFails(["bridge", "install"])).toMatch(/extensions\/pleat\.js.*Nothing was written/s);
  expect(fs.existsSync(join(computer.home, LOADER))).toBe(false);
  await computer.pleat(["bridge", "install", "--yes"]);
  computer.write(`${WORK}/8.log`, longLog("marzipan"));
  const terminal = await openTerminal();
  await model.reply([agent.run(`cat ${WORK}/8.log`)]);
  await model.reply([text("Read it alone.")]);
  await terminal.enter("Read the log");
  await terminal.shows("Read it alone.");
  const { tools } = (await model.requests())[0].body;
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining([`${agent.drawPrefix}recall`]));

  await daemon.start();
  const context = new Context({ agent, computer, model, tab }, await expectAttached(computer));
  await tab.open(await daemon.link(context.session));
  await tab.expectReplies("Read it alone.");
  await context.run("set", "steering", "on");
  await context.run("set", "tail", "0");
  await context.run("fold", (await context.result("Read the log")).id);
  const code = codeIn((await context.result("Read the log")).digest);
  expect(await context.nextRequest("the fold")).not.toContain("marzipan");
  expect((await model.requests()).at(-1).body.tools).toEqual(tools);
  await terminal.shows("Done with the fold.");

  await model.reply([text("Half of it. "), gate("never"), text("The rest.")]);
  await terminal.enter("Typed over there");
  await expect(tab.rows("text").last()).toHaveText("Half of it.");
  expect(await model.lastHeard()).toContain(code);
  await tab.button("Stop").click();
  await tab.expectTurns("completed", "completed", "stopped");

  // The daemon goes in the middle of a turn, and the turn's next request is pi's own.
  await model.reply([text("Going on. "), gate("gone"), agent.run("true")]);
  await model.reply([text("Finished alone.")]);
  await tab.send("Carry on");
  await expect(tab.rows("text").last()).toHaveText("Going on.");
  await daemon.program.end("SIGKILL");
  await model.open("gone");
  await terminal.shows("Finished alone.");
  expect(await model.lastHeard()).toContain("marzipan");

  await daemon.start();
  expect(await expectAttached(computer)).toBe(context.session);
  await tab.expectConnection("connected");
  await tab.expectTurns("completed", "completed", "stopped", "interrupted");
  await context.turn("recall it", context.call("recall", code));
  expect((await context.lastRequest()).match(new RegExp(`marzipan|#${code}`, "g"))).toEqual([`#${code}`, "marzipan"]);

  // A daemon that does not answer costs time, and not the folds.
  daemon.program.signal("SIGSTOP");
  await model.reply([text("Went ahead.")]);
  await terminal.enter("Do not wait");
  await terminal.shows("Went ahead.");
  daemon.program.signal("SIGCONT");
  expect(await model.lastHeard()).toContain(`#${code}`);
  await expect(tab.rows("notice").last()).toContainText("Steering took too long");
  await expect(tab.rows("turn_end")).toHaveCount(6);

  // One that starts in the middle of a turn is in time for its next request.
  await computer.pleat(["stop"]);
  await model.reply([text("Begun alone. "), gate("back"), agent.run("true")]);
  await model.reply([text("Ended together.")]);
  await terminal.enter("Start without it");
  await terminal.shows("Begun alone.");
  await daemon.start();
  await model.open("back");
  await expect(tab.rows("text").last()).toHaveText("Ended together.");
  expect(await model.lastHeard()).toContain(`#${code}`);
  await expect(tab.rows("turn_end")).toHaveCount(8);
  await terminal.enter("/quit");
  expect((await terminal.finished).code).toBe(0);
  await tab.button("Continue in Pleat").click();
  await model.reply([text("Still folded.")]);
  await tab.send("And now here");
  await tab.button("Trust this folder").click();
  await expect(tab.rows("text").last()).toHaveText("Still folded.");
  expect(await model.lastHeard()).toMatch(new RegExp(`#${code}.*Typed over there.*Finished alone`, "s"));
  const prompts = ["Read the log", "the fold", "Typed over there", "Carry on", "recall it", "Do not wait"];
  const stored = await computer.storedTexts(context.session, "prompt");
  expect(stored).toEqual([...prompts, "Start without it", "And now here"]);

  await computer.pleat(["bridge", "remove"]);
  expect(fs.existsSync(join(computer.home, LOADER))).toBe(false);
});

test("each conversation of the user's own pi attaches, and none of a pi that an agent starts @loopback", async ({
  begin,
  computer,
  model,
  openTerminal,
  tab,
}) => {
  test.slow();
  computer.writeInHome(LOADER, "// Somebody else's");
  expect(await computer.pleatFails(["bridge", "remove"])).toContain("was not written by Pleat");
  fs.rmSync(join(computer.home, LOADER));
  await computer.pleat(["bridge", "install", "--yes"]);
  // As an upgrade would find it.
  fs.writeFileSync(join(computer.state, "pi-bridge/terminal.js"), "export function attach() {}");
  // Otherwise pi's interface would write that itself.
  addSettings(computer, { lastChangelogVersion: "999.0.0" });
  const own = await begin({ asks: false });

  const terminal = await openTerminal();
  const first = await expectAttached(computer, 2);
  const ownUrl = tab.page.url();
  await tab.open(ownUrl.replace(own, first));
  await tab.pick("Model", agent.otherModel.option);
  await model.reply([text("Hello. "), gate("steered")]);
  await model.reply([text("Briefly, then.")]);
  await tab.send("Hello there");
  await tab.expectReplies("Hello.");
  await steer(tab, "Be brief");
  await terminal.shows("Be brief");
  await model.open("steered");
  await tab.expectTurns("completed");
  const prompts = (await computer.stored(first)).entries.filter(({ kind }) => kind.type === "prompt");
  expect(prompts.map(({ kind }) => kind.delivery)).toEqual(["received", "received"]);
  expect((await model.requests()).at(-1).body.model).toContain(agent.otherModel.sent);
  await tab.open(ownUrl);
  await terminal.enter("/new");
  await expect.poll(async () => (await sessions(computer)).length).toBe(3);
  const second = await expectAttached(computer, 3);
  await terminal.enter("/quit");
  await expect.poll(async () => (await sessions(computer)).find(({ id }) => id === second)?.archived).toBe(true);

  // An interface would have attached before its first request.
  await model.reply([agent.run(`script --quiet --command "pi Nested" /dev/null`)]);
  await model.reply([gate("never")]);
  await tab.send("Start another");
  await expect.poll(() => model.lastHeard()).toContain("Nested");
  await expect.poll(() => model.progress()).toContain("at_gate");
  expect((await sessions(computer)).map(({ id }) => id).toSorted()).toEqual([own, first, second].toSorted());
  await tab.button("Stop").click();
  await tab.expectTurns("stopped");
});

test("a terminal's pi summarises a branch only with steering off, and the map follows it @loopback", async ({
  computer,
  model,
  openTerminal,
  stoppedDaemon: daemon,
}) => {
  await computer.pleat(["bridge", "install", "--yes"]);
  await daemon.start();
  const terminal = await openTerminal();
  const context = new Context({ computer }, await expectAttached(computer));
  const ask = async (prompt, reply) => {
    await model.reply([text(reply)]);
    await terminal.enter(prompt);
    await context.block("text", reply);
    await expect.poll(async () => (await sessions(computer))[0].status).toBe("idle");
  };
  const goBackOneTurn = async ({ summarise }) => {
    // Only what is drawn from here on counts.
    terminal.stdout = "";
    await terminal.enter("/tree");
    await terminal.shows("Session Tree");
    terminal.type(`${UP}${UP}\r`);
    await terminal.shows("Summarize branch?");
    terminal.type(summarise ? `${DOWN}\r` : "\r");
  };
  await context.run("set", "steering", "on");
  await context.run("set", "tail", "0");
  await ask("Name a bird", "Heron.");
  await ask("Name a sweet", "Marzipan.");

  // No request has carried this fold yet.
  await context.run("fold", (await context.block("text", "Marzipan")).id, "--digest", "A sweet.");
  await goBackOneTurn({ summarise: true });
  await terminal.shows("A summary would bring back");
  expect(await model.requests()).toHaveLength(2);
  await goBackOneTurn({ summarise: false });
  await terminal.shows("Navigated to selected point");
  await expect.poll(() => previews(context)).toEqual([expect.stringContaining("pi"), "Name a bird", "Heron."]);
  await ask("Name a fruit", "Quince.");
  expect(await model.lastHeard()).toMatch(/^(?=.*Heron)(?!.*(sweet|Marzipan))/s);

  await context.run("set", "steering", "off");
  await model.reply([text("Fruit came up.")]);
  await goBackOneTurn({ summarise: true });
  await terminal.shows("Navigated to selected point");
  expect(await model.lastHeard()).toContain("Quince.");
  await expect.poll(() => previews(context)).not.toContain("Quince.");
});

test("a conductor is answered by a terminal's pi, and by a throwaway one once that has quit @loopback", async ({
  computer,
  model,
  openTerminal,
  stoppedDaemon: daemon,
  tab,
}) => {
  test.slow();
  configureConductors(computer, { mine: behaving("asks") });
  await computer.pleat(["bridge", "install", "--yes"]);
  await daemon.start();
  const terminal = await openTerminal();
  const context = new Context({ agent, computer, model, tab }, await expectAttached(computer));
  await tab.open(await daemon.link(context.session));
  await exchange(context, "Name a sweet", "Marzipan.");
  await context.run("set", "steering", "on");
  await context.run("set", "conductor", "mine");
  const expectAnswered = async (answer, completions) => {
    await model.reply([text(answer)]);
    await context.run("set", "budget", String(50_000 + completions));
    expect((await context.status(`said: ${answer}`)).spent.completions).toBe(completions);
    const { body } = (await model.requests()).at(-1);
    expect(body.tools ?? []).toEqual([]);
    expect(JSON.stringify(body)).toMatch(/^(?=.*You are an oracle)(?=.*quince)(?!.*Marzipan)/);
  };
  await expectAnswered("It is a fruit.", 1);
  expect(terminal.stdout).not.toMatch(/quince|a fruit/);

  await terminal.enter("/quit");
  await terminal.finished;
  await tab.button("Continue in Pleat").click();
  await expect(tab.prompt).toBeEditable();
  await context.run("set", "budget", "60000");
  await context.status(/failed: .*not trusted.*Send a prompt/);
  await model.reply([text("Nougat.")]);
  await tab.send("Name another");
  await tab.button("Trust this folder").click();
  await tab.expectTurns("completed", "completed");

  // No pi runs after a restart.
  await computer.pleat(["stop"]);
  await daemon.start();
  await tab.expectConnection("connected");
  await expectAnswered("It is yellow.", 2);
  await context.turn("afterwards");
  expect(await model.lastHeard()).toMatch(/^(?=.*Marzipan)(?!.*(quince|a fruit|yellow))/s);
});

test("the map follows a rewind and a compaction, which does not bring back what was hidden @loopback", async ({
  begin,
  computer,
  model,
  tab,
}) => {
  test.slow();
  addSettings(computer, { compaction: { keepRecentTokens: 1 } });
  const context = new Context({ agent, computer, model, tab }, await begin());
  await exchange({ model, tab }, "Name a sweet", "Marzipan.");
  await context.run("set", "steering", "on");
  await context.run("set", "tail", "0");
  await context.run("fold", (await context.block("text", "Marzipan")).id, "--digest", "A sweet.");
  // A look at the map while the conversation is a terminal's must not leave steering paused.
  await tab.button("Session details").click();
  await tab.button("Hand over").click();
  await expect.poll(async () => (await context.map()).steering).toBe(false);
  await tab.page.keyboard.press("Escape");
  await tab.button("Continue in Pleat").click();
  expect(await context.nextRequest("a detour")).not.toContain("Marzipan");
  await context.block("text", "Done with a detour");
  await goBack(tab, "a detour", "Rewind");
  await expect.poll(() => previews(context)).toEqual([expect.stringContaining("pi"), "Name a sweet", "Marzipan."]);

  // In Ask first, this would wait for ever if it needed approval.
  await context.turn("recall", context.call("recall", "zzzzzz"));
  expect(await model.lastHeard()).toMatch(/A sweet\..*Nothing is folded under/s);
  expect(await model.lastHeard()).not.toMatch(/Marzipan|detour/);

  const [from, to] = [await context.block("text", "Looking."), await context.result("recall")];
  await context.run("group", from.id, to.id, "--summary", "I looked.");
  await context.turn("the group");
  const { messages } = (await model.requests()).at(-1).body;
  const summary = messages.find(({ content }) => content[0]?.text === "I looked.");
  expect(summary).toMatchObject({ role: "assistant", content: [{}, { text: "Done with recall." }] });

  const earlier = (await model.requests()).length;
  for (const part of ["Sweets came up.", "A recall failed."]) await model.reply([text(part)]);
  await tab.send("/compact");
  await expect(tab.rows("notice").last()).toContainText("compacted into a summary");
  const summarised = JSON.stringify((await model.requests()).slice(earlier));
  expect([summarised.includes("A sweet."), summarised.includes("Marzipan")]).toEqual([true, false]);
  await context.block("user", "Sweets came up.");
  expect(await previews(context)).not.toContain("Marzipan.");
  expect(await context.nextRequest("the summary")).not.toContain("Marzipan");
});

test("a notice tells of what a rewind has reopened, and of nothing else @loopback", async ({ begin, computer, model, tab }) => {
  const context = new Context({ agent, computer, model, tab }, await begin());
  await context.run("set", "steering", "on");
  await context.run("set", "tail", "0");
  for (const prompt of ["apples", "pears", "plums", "quinces"]) await context.turn(prompt);
  const [from, to] = [await context.block("user", "pears"), await context.block("text", "Done with plums")];
  await context.run("fold", (await context.block("text", "Done with apples")).id, "--digest", "Crisp.");
  await context.run("group", from.id, to.id, "--summary", "More fruit.");
  await goBack(tab, "quinces", "Rewind");
  expect(await context.nextRequest("figs")).not.toMatch(/Done with|pears/);

  await goBack(tab, "plums", "Rewind");
  expect(await context.nextRequest("limes")).toMatch(/Crisp.*Done with pears/);
  await context.run("set", "tail", "5000");
  await context.turn("dates");
  await expect(tab.rows("notice").filter({ hasText: "again sent" })).toHaveText([/2 blocks that you had replaced/]);
});

test("a saved conversation is mapped read-only, and a fold that its model would reject is refused @loopback", async ({
  computer,
  model,
  stoppedDaemon: daemon,
  tab,
}) => {
  // pi knows of no way to have this one drop reasoning.
  const models = [{ id: "claude-opus-9", reasoning: true }];
  const provider = { baseUrl: computer.modelUrl, api: "anthropic-messages", apiKey: "$ANTHROPIC_API_KEY", models };
  computer.writeInHome(".pi/agent/models.json", { providers: { proxy: provider } });
  computer.writeInHome(SETTINGS, { defaultProvider: "proxy", defaultModel: models[0].id });
  await model.reply([agent.run("echo herons")]);
  await model.reply([thinking("Herons are birds."), text("Seven of them.")]);
  const options = { env: computer.env, cwd: computer.folder };
  await new Program("/bin/sh", ["-c", "pi --print 'Count the birds'"], options).finished;
  await daemon.start();
  await tab.open(await daemon.link());
  await tab.page.getByRole("region", { name: "Begun in a terminal" }).getByRole("listitem").getByRole("button").click();
  await tab.expectReplies("Seven of them.");
  const context = new Context({ agent, computer, model, tab }, (await sessions(computer))[0].id);
  const { blocks, read_only: why } = await context.map();
  expect(blocks.map(({ kind }) => kind)).toEqual(["system", "user", "tool_call", "tool_result", "thinking", "text"]);
  expect(why).toContain("Continue in Pleat");
  expect(await context.fails("set", "steering", "on")).toContain("Continue in Pleat");

  await tab.button("Continue in Pleat").click();
  await model.reply([text("Eight.")]);
  await tab.send("Count again");
  await tab.button("Trust this folder").click();
  await tab.expectTurns("completed", "completed");
  await context.run("set", "steering", "on");
  await context.run("set", "tail", "0");
  expect(await context.fails("fold", blocks[3].id)).toContain("reasoning");
  await context.run("fold", blocks[5].id, "--digest", "Some.");
  expect(await context.nextRequest("the fold")).toMatch(/Herons are birds.*Some\./s);
});
