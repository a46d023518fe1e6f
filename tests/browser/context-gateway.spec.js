// The gateway through which Codex and Gemini CLI are steered, and their maps through all that changes a history.

import * as fs from "node:fs";
import { join } from "node:path";

import { gemini } from "./support/agents/acp.js";
import { codex } from "./support/agents/codex.js";
import { exchange, goBack, test, WORK } from "./support/agents/index.js";
import { codeIn, Context, longLog } from "./support/context.js";
import { expect } from "./support/fixtures.js";
import { noteBaseUrl } from "./support/gateway.js";
import { API_KEY, gate, text } from "./support/model.js";
import { Program } from "./support/processes.js";

const HIDDEN = "Nothing of note.";

async function beginSteered({ agent, begin, computer, model, tab }) {
  const context = new Context({ agent, computer, model, tab }, await begin({ asks: false }));
  await context.run("set", "steering", "on");
  await context.run("set", "tail", "0");
  return context;
}

/** Runs a turn that reads a log with `word` deep inside, and gives the result's block. */
async function readLog(context, word) {
  const name = `${word.length}.log`;
  context.computer.write(`${WORK}/${name}`, longLog("none") + longLog(word));
  await context.turn(`read ${name}`, [context.agent.run(`cat ${WORK}/${name}`)]);
  return context.result(`read ${name}`);
}

const previews = async (context, kind) =>
  (await context.map()).blocks.filter((block) => block.kind === kind).map(({ preview }) => preview);

/** Asks for a reply as Gemini CLI does, and gives the status. */
async function post(base, body, more) {
  const url = `${base}/v1beta/models/any:streamGenerateContent?alt=sse`;
  const headers = { "content-type": "application/json", "x-goog-api-key": API_KEY, ...more };
  return (await fetch(url, { method: "POST", headers, body })).status;
}

function ownFiles(computer) {
  const entries = fs.readdirSync(computer.state, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

test.describe("Gemini CLI", { tag: "@loopback" }, () => {
  test.use({ agent: gemini });

  test("its gateway streams, needs its token, keeps no secret, and fails no turn", async ({
    agent,
    begin,
    computer,
    model,
    stoppedDaemon: daemon,
    tab,
  }) => {
    // Only through the user's proxy, which the scripted model plays, does this address lead anywhere.
    computer.writeInHome(".gemini/.env", "GOOGLE_GEMINI_BASE_URL='http://provider.invalid'\n");
    delete computer.env.GOOGLE_GEMINI_BASE_URL;
    delete computer.env.NO_PROXY;
    const baseUrl = noteBaseUrl(computer);
    const context = await beginSteered({ agent, begin, computer, model, tab });
    await model.reply([text("So far "), gate("never")]);
    await tab.send("Begin");
    await expect(tab.rows("text")).toContainText("So far");
    await tab.button("Stop").click();
    await expect.poll(() => model.progress()).toEqual(["hung_up"]);
    await tab.expectTurns("stopped");

    const { origin, pathname } = new URL(baseUrl());
    expect([await post(origin, "{}"), await post(`${origin}/${"0".repeat(32)}`, "{}")]).toEqual([404, 404]);
    expect(await post(baseUrl(), "{}", { origin: daemon.url })).toBe(403);
    expect(await model.requests()).toHaveLength(1);
    expect(await (await fetch(`${baseUrl()}/control/requests`)).json()).toHaveLength(1);
    await model.reply([{ error: { status: 418, message: "Passed on." } }]);
    expect(await post(baseUrl(), '{"contents":"of a new kind"}')).toBe(418);
    expect((await model.requests()).at(-1).body.contents).toBe("of a new kind");
    await expect(tab.rows("notice").last()).toContainText(/Steering failed.*could not read the agent's request/);

    computer.write(`${WORK}/show`, `printenv GOOGLE_GEMINI_BASE_URL GEMINI_API_KEY`);
    await model.reply([agent.run(`sh ${WORK}/show`)]);
    await model.reply([text("Shown.")]);
    await tab.send("Show the environment");
    await tab.button("Allow").click();
    await tab.expectTurns("stopped", "completed");
    expect(await model.lastHeard()).toContain(`http://provider.invalid\n${API_KEY}`);
    await context.run("fold", (await readLog(context, "marzipan")).id);
    expect(await context.nextRequest("folded")).not.toContain("marzipan");

    await computer.pleat(["stop"]);
    for (const file of ownFiles(computer)) {
      const bytes = fs.readFileSync(file, "latin1");
      expect([API_KEY, pathname].filter((secret) => (bytes + daemon.log).includes(secret)), file).toEqual([]);
      fs.writeFileSync(file, bytes.replaceAll('{"engine":{', '{"engine":['), "latin1");
    }
    await daemon.start();
    await tab.expectConnection("connected");
    expect(await context.nextRequest("after the damage")).toContain("marzipan");
    await expect(tab.rows("notice").last()).toContainText("stored folds cannot be read");
  });

  test("what it shortens can be recalled, what is hidden stays so, and its compaction rebuilds the map", async ({
    agent,
    begin,
    computer,
    model,
    serve,
    tab,
  }) => {
    const provider = await serve("vllm");
    computer.env.GOOGLE_GEMINI_BASE_URL = provider.url;
    const context = await beginSteered({ agent, begin, computer, model, tab });
    const [folded, hidden] = [await readLog(context, "marzipan"), await readLog(context, "nougat")];
    await context.run("fold", folded.id);
    await context.run("fold", hidden.id, "--digest", HIDDEN);
    await model.reply([agent.run("ls")]);
    await model.reply([agent.run("pwd")]);
    await model.reply([agent.run(`ls ${WORK}`)]);
    await model.reply([text("Heavy.")]);
    await computer.pleat(["send", context.session, "-", "--wait"], { input: "ballast ".repeat(33_000) });
    await tab.expectTurns("completed", "completed", "completed");
    await context.turn("shorten them");
    const shortened = await context.result("read 8.log");
    expect(shortened).toMatchObject({ id: folded.id, folded: true });
    expect(shortened.tokens).toBeLessThan(folded.tokens / 2);

    await context.turn("recall it", context.call("recall", codeIn(shortened.digest)));
    expect(await model.lastHeard()).toMatch(new RegExp(`${HIDDEN}.*marzipan`, "s"));

    await exchange(context, "fill the window", "Full.", { usage: { input_tokens: 700_000 } });
    await context.turn("compact");
    const summings = provider.bodies.filter((body) => body.includes("distilling chat history"));
    expect(summings.map((body) => body.includes(HIDDEN))).toEqual([true, true]);
    await context.block("text", "Done with compact");
    expect(await previews(context, "user")).not.toContain("read 8.log");
  });
});

test.describe("Codex", { tag: "@loopback" }, () => {
  test.use({ agent: codex });

  test("a local model is steered through a rewind, an outage and a compaction", async ({
    agent,
    begin,
    computer,
    model,
    serve,
    tab,
  }) => {
    const ollama = await serve("ollama");
    computer.configure(`[agents.codex]\nmodel = "local:ollama/qwen3-coder:30b"\n[model_servers.ollama]\nurl = "${ollama.url}"`);
    const context = await beginSteered({ agent, begin, computer, model, tab });
    await context.run("fold", (await readLog(context, "marzipan")).id, "--digest", HIDDEN);
    await readLog(context, "nougat");
    await goBack(tab, "read 6.log", "Rewind");
    await expect.poll(() => previews(context, "user")).toEqual(["read 8.log"]);
    expect(await context.nextRequest("another way")).not.toMatch(/marzipan|nougat/);
    await context.block("text", "Done with another way");
    expect(await previews(context, "user")).toEqual(["read 8.log", "another way"]);
    expect(ollama.bodies.at(-1)).toContain(HIDDEN);

    await ollama.stop();
    await model.reply([text("A log was read.")]);
    await tab.send("/compact");
    await expect(tab.rows("notice").filter({ hasText: `gateway cannot reach the model's provider at ${ollama.url}` })).toHaveCount(1);
    await ollama.listen();
    await tab.expectTurns("completed", "completed", "completed");
    expect(await model.lastHeard()).toMatch(new RegExp(`${HIDDEN}.*COMPACTION`, "s"));
    expect(await model.lastHeard()).not.toContain("marzipan");
    await expect.poll(() => previews(context, "text")).toEqual([expect.stringMatching(/^Another language model/)]);
    expect(await previews(context, "tool_result")).toEqual([]);
    expect(JSON.stringify(await computer.stored(context.session))).not.toMatch(/:\d+\/[\da-f]{32}/);
  });

  test("an API key is steered, and a subscription that takes its place is not", async ({
    agent,
    computer,
    model,
    stoppedDaemon: daemon,
    tab,
  }) => {
    const urls = `openai_base_url = "${model.url}/v1"\nchatgpt_base_url = "${model.url}/account"`;
    const rest = "analytics.enabled = false\nfeatures.enable_request_compression = false\nsandbox_workspace_write.exclude_slash_tmp = true";
    computer.writeInHome(".codex/config.toml", `model = "gpt-5.5"\n${urls}\n${rest}`);
    computer.writeInHome(".codex/auth.json", { auth_mode: "apikey", OPENAI_API_KEY: API_KEY });
    const begin = async () => {
      await daemon.start();
      const session = await computer.newSession({ agent: agent.id });
      await tab.open(await daemon.link(session));
      return session;
    };
    const context = await beginSteered({ agent, begin, computer, model, tab });
    const result = await readLog(context, "marzipan");
    await context.run("fold", result.id);
    expect(await context.nextRequest("with the key")).not.toContain("marzipan");
    await expect(tab.rows("notice").filter({ hasText: /trying again|WebSocket/i })).toHaveCount(0);

    await computer.pleat(["stop"]);
    const claims = { "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "made-up" } };
    const idToken = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln`;
    const tokens = { id_token: idToken, access_token: API_KEY, refresh_token: "made-up", account_id: "made-up" };
    computer.writeInHome(".codex/auth.json", { auth_mode: "chatgpt", tokens, last_refresh: new Date().toISOString() });
    await daemon.start();
    await tab.expectConnection("connected");
    await model.reply([text("On the plan.")]);
    await tab.send("And now");
    await tab.button("I understand").click();
    await tab.button("Change the login").click();
    await tab.expectTurns("completed", "completed", "completed");
    expect(await context.lastRequest()).toContain("marzipan");
    await expect(tab.rows("notice").filter({ hasText: /Steering is off.*ChatGPT subscription/ })).toHaveCount(1);
    expect(await context.map()).toMatchObject({ steering: false, read_only: expect.stringContaining("subscription") });
    expect(await context.fails("set", "steering", "on")).toContain("codex login --with-api-key");
  });
});

for (const agent of [codex, gemini]) {
  test.describe(agent.title, { tag: "@loopback" }, () => {
    test.use({ agent });

    test("a terminal's conversation has a read-only map", async ({ computer, model, stoppedDaemon: daemon, tab }) => {
      await model.reply([agent.run("ls")]);
      await model.reply([text("One folder.")], { usage: { input_tokens: 9000 } });
      const options = { env: computer.env, cwd: computer.folder };
      const allowed = agent === gemini ? ["--yolo"] : [];
      const terminal = new Program(join(computer.home, "bin", agent.id), [...agent.headless("Look"), ...allowed], options);
      expect(await terminal.finished).toMatchObject({ code: 0 });
      await daemon.start();
      await tab.open(await daemon.link());
      await tab.page.getByRole("region", { name: "Begun in a terminal" }).getByRole("listitem").getByRole("button").click();
      await tab.expectReplies("One folder.");

      const context = new Context({ agent, computer, model, tab }, new URL(tab.page.url()).pathname.split("/").at(-1));
      const reply = await context.block("text", "One folder.");
      const { blocks, ...map } = await context.map();
      expect(blocks.map(({ kind }) => kind)).toEqual(["system", "user", "tool_call", "tool_result", "text"]);
      expect(map).toMatchObject({ steering: false, read_only: expect.stringContaining("a terminal's") });
      expect(await context.fails("fold", reply.id)).toContain("Continue in Pleat");
    });
  });
}
