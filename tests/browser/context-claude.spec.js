// Claude Code is steered by rewriting its conversation, which has to get along with all else that rewrites it.

import * as fs from "node:fs";

import { goBack, steer, test, WORK } from "./support/agents/index.js";
import { ContextMap } from "./support/context-map.js";
import { codeIn, Context, longLog } from "./support/context.js";
import { expect } from "./support/fixtures.js";
import { bash, gate, text, thinking } from "./support/model.js";
import { descendantsOf, Program, survivors } from "./support/processes.js";

const LOOPBACK = { tag: "@loopback" };

const count = (whole, words) => whole.split(words).length - 1;

/** How often each of these is in the request of one more turn. */
async function counts(context, prompt, ...words) {
  const request = await context.nextRequest(prompt);
  return words.map((it) => count(request, it));
}

/** Begins a steered session with no tail, whose turns "log 0" and so on each read a log with one of these words. */
async function beginSteered({ agent, begin, computer, model, tab }, ...words) {
  const context = new Context({ agent, computer, model, tab }, await begin());
  await context.run("set", "steering", "on");
  await context.run("set", "tail", "0");
  for (const [n, word] of words.entries()) {
    computer.write(`${WORK}/${n}.log`, longLog(word));
    await context.turn(`log ${n}`, [thinking("Hm."), text(`Reading ${n}.`), bash(`cat ${WORK}/${n}.log`), bash("ls")]);
  }
  return context;
}

test("folds survive a fork and a rewind, and their originals can still be put back", LOOPBACK, async ({
  agent,
  begin,
  computer,
  model,
  tab,
}) => {
  const context = await beginSteered({ agent, begin, computer, model, tab }, "marzipan", "nougat");
  const [first, second] = [await context.result("log 0"), await context.result("log 1")];
  const reply = await context.block("text", "Reading 1.");
  await context.run("fold", reply.id, "--digest", "Had a look.");
  await context.run("fold", second.id);
  await context.run("fold", first.id);
  expect(await context.result("log 0")).toMatchObject({ id: first.id, standing: "sent" });
  const seen = ["marzipan", "nougat", "Reading 1.", "Had a look.", "Tool result missing", "<local-command-caveat>"];
  expect(await counts(context, "apples", ...seen)).toEqual([0, 0, 0, 1, 0, 1]);
  await context.turn("peaches");
  await expect(tab.rows("prompt")).toHaveCount(4);
  await expect(tab.rows("notice")).toHaveCount(0);

  // The fork's own transcript begins after the folds.
  await goBack(tab, "peaches", "Fork");
  const fork = new Context({ agent, computer, model, tab }, new URL(tab.page.url()).pathname.split("/").at(-1));
  expect(await counts(fork, "plums", "marzipan", "apples", "peaches")).toEqual([0, 2, 0]);
  await fork.run("unfold", first.id);
  expect(await counts(fork, "mangoes", "marzipan", "nougat")).toEqual([1, 0]);

  // This goes back to where the result was folded.
  await goBack(tab, "plums", "Rewind");
  expect(await counts(fork, "limes", "marzipan", "nougat", "mangoes")).toEqual([1, 0, 0]);
  await tab.button("Session details").click();
  await tab.button("Hand over").click();
  await expect(tab.alert).toContainText("Turn steering off first");
  await tab.page.keyboard.press("Escape");
  await fork.run("set", "steering", "off");
  await goBack(tab, "limes", "Rewind");
  expect(await counts(fork, "dates", ...seen)).toEqual([1, 1, 1, 0, 0, 1]);

  await tab.button("Session details").click();
  const command = await tab.page.getByRole("dialog").getByText(/^cd /).textContent();
  await tab.button("Hand over").click();
  await expect(tab.page.getByRole("region", { name: "Terminal session" })).toBeVisible();
  await model.reply([text("In the terminal.")]);
  await new Program("/bin/sh", ["-c", `${command} --print quinces`], { env: computer.env, cwd: "/" }).finished;
  expect(await model.lastHeard()).toMatch(/marzipan.*Reading 1.*nougat.*quinces/s);
  await expect(tab.rows("prompt")).toHaveText([/log 0/, /log 1/, /apples/, /dates/, /quinces/]);
});

test("a fold stands in for an automatic compaction, and a real one rebuilds the map", LOOPBACK, async ({
  agent,
  begin,
  computer,
  model,
  tab,
}) => {
  // It then compacts at 67,000 tokens.
  computer.env.CLAUDE_CODE_AUTO_COMPACT_WINDOW = "100000";
  const context = await beginSteered({ agent, begin, computer, model, tab }, "marzipan", "nougat");
  const turnAt = async (tokens, prompt, ids, summary) => {
    // A real compaction keeps the latest reply, and the model would reject its reasoning.
    await model.reply([...(summary ? [] : [thinking("Hm.")]), gate(prompt), bash("ls")], { usage: { input_tokens: tokens } });
    if (summary) await model.reply([text(`<summary>${summary}</summary>`)]);
    await model.reply([text(`Done with ${prompt}.`)]);
    await tab.send(prompt);
    await expect.poll(() => model.progress()).toContain("at_gate");
    const folding = context.run("fold", ...ids);
    await expect.poll(async () => (await context.map()).blocks.find(({ id }) => id === ids[0]).standing).toBe("due");
    await model.open(prompt);
    await folding;
    await expect(tab.rows("text").last()).toHaveText(`Done with ${prompt}.`);
  };

  await turnAt(67_100, "apples", [(await context.result("log 0")).id, (await context.block("text", "Reading 0")).id]);
  expect(await context.lastRequest()).not.toContain("marzipan");
  expect(await context.result("log 0")).toMatchObject({ folded: true, standing: "sent" });
  await tab.expectReplies("Reading 0.", "Done with log 0.", "Reading 1.", "Done with log 1.", "Done with apples.");
  await expect(tab.rows("notice")).toHaveCount(0);

  await turnAt(90_000, "peaches", [(await context.result("log 1")).id], "Logs were read.");
  await expect(tab.rows("notice")).toHaveText([/was compacted/]);
  await context.block("text", "Done with peaches");
  const { blocks } = await context.map();
  expect(blocks.map(({ kind }) => kind)).toEqual(["system", "user", "tool_call", "tool_result", "text"]);
  expect(blocks[1].preview).toContain("continued from a previous conversation");
});

for (const [how, wakes] of [
  ["is slow", true],
  ["hangs", false],
]) {
  test(`Stop withdraws a prompt that waits for a rewrite that ${how}, and the fold still applies`, LOOPBACK, async ({
    agent,
    begin,
    computer,
    model,
    stoppedDaemon: daemon,
    tab,
  }) => {
    const context = await beginSteered({ agent, begin, computer, model, tab }, "marzipan");
    const { id } = await context.result("log 0");
    // The first is its keeper.
    const claude = descendantsOf(daemon.program.pid).findLast(({ command }) => command.includes("--plugin-dir"));
    process.kill(claude.pid, "SIGSTOP");
    const folding = context.run("fold", id);
    await expect.poll(async () => (await context.result("log 0")).standing).toBe("due");
    await tab.send("second thoughts");
    await tab.button("Stop").click();
    await expect(tab.page.getByText(/^stopp(ing|ed)/)).toBeVisible();
    if (wakes) for (const { pid } of survivors([claude])) process.kill(pid, "SIGCONT");
    await tab.expectTurns("completed", "stopped");
    await expect(tab.button("Resend")).toBeVisible();

    expect(await counts(context, "apples", "marzipan", "second thoughts")).toEqual([0, 0]);
    await folding;
    expect(await model.requests()).toHaveLength(3);
    await expect(tab.rows("notice")).toHaveCount(0);
  });
}

test("what could not be put back is refused, and a long original is recalled whole", LOOPBACK, async ({
  agent,
  begin,
  computer,
  model,
  tab,
}) => {
  computer.writeInHome(".claude/CLAUDE.md", "Spell in British.");
  const context = await beginSteered({ agent, begin, computer, model, tab });
  const names = ["a", "b", "c", "d", "e"];
  for (const name of names) computer.write(`${WORK}/${name}`, `${"a long line\n".repeat(2400)}end of ${name}`);
  await context.turn("read them", names.map((name) => bash(`cat ${WORK}/${name}`)));
  await model.reply([gate("go"), bash("echo $PLEAT_DOOR shut")]);
  await model.reply([text("Done with the door.")]);
  await tab.send("try the door");
  await expect.poll(() => model.progress()).toContain("at_gate");
  await steer(tab, "and be brief");
  await model.open("go");
  await tab.button("Allow").click();
  await context.block("user", "and be brief");
  const result = await context.result("try the door");
  expect(result.preview).toBe("shut");
  expect(await context.fails("fold", result.id)).toContain("attached something to it");

  const [from, to] = [await context.block("user", "read them"), await context.block("text", "Done with read them")];
  await context.run("group", from.id, to.id);
  const seen = ["end of e", "and be brief", "Spell in British.", "Primary working directory"];
  expect(await counts(context, "apples", ...seen)).toEqual([0, 1, 1, 1]);
  await context.turn("recall them", context.call("recall", codeIn((await context.map()).groups[0].summary)));
  expect(count(await context.lastRequest(), "a long line")).toBe(12_000);

  // The result stays in a group too, and so does its call.
  const [prompt, reply] = [await context.block("user", "try the door"), await context.block("text", "Done with the door")];
  await context.run("group", prompt.id, reply.id);
  expect(await counts(context, "peaches", "Done with the door", "echo $PLEAT_DOOR")).toEqual([0, 1]);
  expect(await context.result("try the door")).toMatchObject({ group: `g:${prompt.id}`, folded: false });
  const map = new ContextMap(tab);
  await map.open();
  await map.squares(/group/i).last().click();
  await expect(map.inspector).toContainText(/\d of its \d blocks cannot be left out/);
});

test("a group that is dropped in mid-turn is in no automatic compaction", LOOPBACK, async ({
  agent,
  begin,
  computer,
  model,
  tab,
}) => {
  computer.env.CLAUDE_CODE_AUTO_COMPACT_WINDOW = "100000";
  const context = await beginSteered({ agent, begin, computer, model, tab });
  for (const prompt of ["apples", "marzipan"]) await context.turn(prompt);
  const [from, to] = [await context.block("user", "marzipan"), await context.block("text", "marzipan")];
  await model.reply([gate("go"), bash("ls")], { usage: { input_tokens: 90_000 } });
  await model.reply([text("<summary>Over.</summary>")], { repeats: true });
  await tab.send("peaches");
  await expect.poll(() => model.progress()).toContain("at_gate");
  const dropping = context.run("group", from.id, to.id, "--summary", "");
  await expect.poll(async () => (await context.block("text", "marzipan")).standing).toBe("due");
  await model.open("go");
  await dropping;
  await tab.expectTurns("completed", "completed", "completed");
  expect(JSON.stringify((await model.requests()).slice(3))).toMatch(/^(?=.*apples)(?!.*marzipan)/);
});

test("a failure to fold never becomes a compaction", LOOPBACK, async ({
  agent,
  begin,
  computer,
  model,
  stoppedDaemon: daemon,
  tab,
}) => {
  const settings = computer.write(`${WORK}/settings.json`, "{}");
  computer.configure(`[agents.claude]\narguments = ["--settings=${settings}"]`);
  const context = await beginSteered({ agent, begin, computer, model, tab }, "marzipan");
  const { id } = await context.result("log 0");
  const restart = async () => {
    await computer.pleat(["stop"]);
    await daemon.start();
    await tab.expectConnection("connected");
  };

  fs.writeFileSync(settings, JSON.stringify({ disableAllHooks: true }));
  await restart();
  expect(await context.fails("fold", id)).toContain("disableAllHooks");
  expect(await counts(context, "apples", "marzipan", "/compact")).toEqual([1, 0]);
  await expect(tab.rows("notice")).toHaveText([/Steering failed.*did not run Pleat's plugin/]);
  expect(await context.result("log 0")).toMatchObject({ folded: true, standing: "due" });
  // No plugin is there to answer this, as if it had died since it checked in.
  await tab.send("/compact pleat:rewrite");
  await tab.expectTurns("completed", "completed", "completed");
  expect(await model.requests()).toHaveLength(3);

  fs.writeFileSync(settings, "{}");
  await restart();
  expect(await counts(context, "peaches", "marzipan", "apples")).toEqual([0, 2]);

  const [record] = fs.globSync(`${computer.home}/.claude/projects/*/*.jsonl`);
  fs.truncateSync(record, 2 ** 29 + 1);
  expect(await context.fails("set", "steering", "off")).toMatch(/not applied.*over 512 MiB/);
});

test("a conversation saved by a terminal has a map that cannot be steered", LOOPBACK, async ({
  agent,
  computer,
  model,
  stoppedDaemon: daemon,
  tab,
}) => {
  await model.reply([thinking("Hm."), bash("echo herons")]);
  await model.reply([text("Seven of them.")]);
  await new Program(computer.claude, agent.headless("Count the birds"), { env: computer.env, cwd: computer.folder }).finished;
  await daemon.start();
  await tab.open(await daemon.link());
  await tab.page.getByRole("region", { name: "Begun in a terminal" }).getByRole("listitem").getByRole("button").click();
  await tab.expectReplies("Seven of them.");

  const context = new Context({ computer }, new URL(tab.page.url()).pathname.split("/").at(-1));
  const { blocks } = await context.map();
  expect(blocks.map(({ kind }) => kind)).toEqual(["system", "user", "thinking", "tool_call", "tool_result", "text"]);
  expect(blocks[4]).toMatchObject({ preview: "herons", tool: "Bash", standing: "sent" });
  expect(await context.fails("fold", blocks[4].id)).toContain("Continue in Pleat");
});
