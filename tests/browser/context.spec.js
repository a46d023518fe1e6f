// Each real agent's context is mapped, and folded in what its model is sent.

import { AGENTS, test, WORK } from "./support/agents/index.js";
import { codeIn, Context, longLog } from "./support/context.js";
import { expect } from "./support/fixtures.js";
import { numberedWords, text, thinking, tool } from "./support/model.js";

const count = (whole, words) => whole.split(words).length - 1;
const results = (conversation) => conversation.filter((message) => message.text.includes("an ordinary log"));

/** As these words stand in a request. */
const sent = (words) => JSON.stringify(words).slice(1, -1);

/** Begins a session whose first two turns have each read a long log. */
async function beginWithLogs({ agent, begin, computer, model, tab }) {
  const context = new Context({ agent, computer, model, tab }, await begin({ asks: false }));
  for (const word of ["marzipan", "nougat"]) {
    computer.write(`${WORK}/${word.length}.log`, longLog(word));
    await context.turn(`log ${word.length}`, [thinking("I will read it."), agent.run(`cat ${WORK}/${word.length}.log`)]);
  }
  return context;
}

for (const agent of AGENTS.filter(({ id }) => id !== "opencode")) {
  test.describe(agent.title, () => {
    test.use({ agent });

    test("is mapped with steering off, and its history goes out unchanged @loopback", async ({
      begin,
      computer,
      model,
      tab,
    }) => {
      const context = await beginWithLogs({ agent, begin, computer, model, tab });
      await context.block("text", "Done with log 6");
      const result = await context.result("log 8");
      expect(result).toMatchObject({ folded: false, protected: true, standing: "sent" });
      expect(result.tokens).toBeGreaterThan(900);
      const kinds = (await context.map()).blocks.filter(({ turn }) => turn === result.turn).map(({ kind }) => kind);
      expect(kinds.filter((kind) => kind !== "thinking")).toEqual(["user", "tool_call", "tool_result", "text"]);
      expect(await context.fails("fold", result.id)).toContain("protected tail");

      await context.run("set", "tail", "0");
      await context.run("fold", result.id);
      expect(await context.result("log 8")).toMatchObject({ folded: true, standing: "preview" });
      const earlier = (await model.requests()).at(-1).conversation;
      const request = await context.nextRequest("more");
      expect([count(request, "marzipan"), count(request, "FOLDED} ")]).toEqual([1, count(request, "abc123 FOLDED} ")]);
      expect(results((await model.requests()).at(-1).conversation)).toEqual(results(earlier));
      expect(await context.result("log 8")).toMatchObject({ id: result.id, folded: true, standing: "preview" });
    });

    test("recalls every word of an original that is longer than it passes on at once @loopback", async ({
      begin,
      computer,
      model,
      tab,
    }) => {
      const context = new Context({ agent, computer, model, tab }, await begin({ asks: false }));
      await context.run("set", "steering", "on");
      await context.run("set", "tail", "0");
      await model.reply([text("Counted.")]);
      await computer.pleat(["send", context.session, "-", "--wait"], { input: numberedWords(10_001, 17_000) });
      const [first, last] = [await context.block("user", "w10001"), await context.block("text", "Counted.")];
      await context.turn("more");
      await context.run("group", first.id, last.id);
      const codes = [codeIn((await context.map()).groups[0].summary)];
      await model.reply([1, 2, 3].map((part) => tool(`${agent.drawPrefix}recall`, { codes, part })));
      await context.turn("recall it");
      // A word can be cut in two at the end of each part.
      expect(new Set((await context.lastRequest()).match(/w1\d{4}/g)).size).toBeGreaterThanOrEqual(6998);
    });

    test("keeps its folds when the provider refuses it in the middle of a turn @loopback", async ({
      begin,
      computer,
      model,
      tab,
    }) => {
      const context = await beginWithLogs({ agent, begin, computer, model, tab });
      await context.run("set", "steering", "on");
      await context.run("set", "tail", "0");
      await context.run("fold", (await context.result("log 8")).id);
      await model.reply([agent.run("ls")]);
      await model.reply([{ error: { status: 403, message: "Not on this plan" } }], { repeats: true });
      await tab.send("be refused");
      await tab.expectTurns("completed", "completed", "failed");
      await expect(tab.rows("turn_end").last()).toContainText("Not on this plan");
      expect(await context.nextRequest("once more")).toMatch(/^(?=.*nougat)(?!.*marzipan)/);
      expect(await context.result("log 8")).toMatchObject({ folded: true, standing: "sent" });
    });

    test("folds, recalls, unfolds, hides and groups in what its model is sent @loopback", async ({
      begin,
      computer,
      model,
      stoppedDaemon: daemon,
      tab,
    }) => {
      const context = await beginWithLogs({ agent, begin, computer, model, tab });
      expect(await context.lastRequest()).toContain("marzipan");
      const ownTools = async () => [...new Set((await context.lastRequest()).match(/\b\w*(recall|unfold)(?=")/g))];
      const tools = await ownTools();
      expect(tools).toHaveLength(2);
      const [first, second] = [await context.result("log 8"), await context.result("log 6")];

      await context.run("set", "steering", "on");
      await context.run("set", "tail", "0");
      await context.run("fold", first.id);
      const { digest } = await context.result("log 8");
      let request = await context.nextRequest("after the fold");
      expect([count(request, sent(digest)), count(request, "marzipan"), count(request, "nougat")]).toEqual([1, 0, 1]);
      expect(await ownTools()).toEqual(tools);
      expect(await context.result("log 8")).toMatchObject({ id: first.id, folded: true, standing: "sent" });

      await computer.pleat(["stop"]);
      await daemon.start();
      await tab.expectConnection("connected");
      request = await context.nextRequest("after the restart");
      expect([count(request, sent(digest)), count(request, "marzipan")]).toEqual([1, 0]);

      await context.turn("recall it", context.call("recall", codeIn(digest), "zzzzzz"));
      request = await context.lastRequest();
      expect([count(request, sent(digest)), count(request, "marzipan")]).toEqual([1, 1]);
      expect(request).toContain("Nothing is folded under: zzzzzz.");
      await expect(tab.rows("tool").last()).toContainText("recall");

      await context.run("unfold", first.id);
      request = await context.nextRequest("after the unfold");
      expect([count(request, sent(digest)), count(request, "marzipan")]).toEqual([0, 2]);

      await context.run("fold", second.id);
      const code = codeIn((await context.result("log 6")).digest);
      await context.turn("open it yourself", context.call("unfold", code));
      expect(count(await context.nextRequest("after its own unfold"), "nougat")).toBe(1);

      await context.run("fold", second.id, "--digest", `{#${code} FOLDED} Nothing of note.`);
      for (const name of ["recall", "unfold"]) await context.turn(`try to ${name} it`, context.call(name, code));
      request = await context.nextRequest("after trying");
      expect([count(request, "Nothing of note."), count(request, "nougat"), count(request, `#${code}`)]).toEqual([1, 0, 0]);
      expect(count(request, `Nothing is folded under: ${code}.`)).toBe(2);

      const [from, to] = [await context.block("user", "log 8"), await context.block("text", "Done with log 6")];
      await context.run("group", from.id, to.id);
      const [group] = (await context.map()).groups;
      request = await context.nextRequest("after the group");
      expect(count(request, sent(group.summary))).toBe(1);
      for (const gone of ["Done with log", "Nothing of note.", `cat ${WORK}/6.log`]) expect(request).not.toContain(gone);
      await context.turn("recall the group", context.call("recall", codeIn(group.summary)));
      request = await context.lastRequest();
      expect([count(request, "marzipan"), count(request, "Nothing of note."), count(request, "nougat")]).toEqual([2, 1, 0]);

      await context.run("set", "steering", "off");
      request = await context.nextRequest("after steering");
      expect([count(request, sent(group.summary)), count(request, "nougat"), count(request, "marzipan")]).toEqual([0, 1, 3]);
    });
  });
}
