// The limits on sessions, agents, attachments, terminals and files.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { crc32, deflateSync } from "node:zlib";

import { installed } from "../browser/support/processes.js";
import {
  beginFake,
  bothSides,
  expect,
  holdTurn,
  installAgent,
  inTurn,
  KiB,
  MiB,
  range,
  saying,
  sql,
  test,
} from "./limits.js";

const numbers = (...all) => Buffer.from(all.map((it) => it.toString(16).padStart(8, "0")).join(""), "hex");

/** A transparent PNG, at four bytes a pixel. */
function png(width, height) {
  const chunk = (name, data) => {
    const named = Buffer.concat([Buffer.from(name), data]);
    return Buffer.concat([numbers(data.length), named, numbers(crc32(named))]);
  };
  return Buffer.concat([
    numbers(0x89504e47, 0x0d0a1a0a),
    chunk("IHDR", Buffer.concat([numbers(width, height), Buffer.of(8, 6, 0, 0, 0)])),
    chunk("IDAT", deflateSync(Buffer.alloc((4 * width + 1) * height), { level: 1 })),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

const writePicture = (computer, length) => computer.write("picture.png", Buffer.concat([png(2, 2)], length));

test("10,000 sessions, with titles of 600 bytes", async ({ computer, start }) => {
  const client = await start(128);
  await client.newSession(computer.folder);
  const summary = "json_set(summary, '$.id', 's' || i, '$.title', ?1, '$.activity', ?1)";
  const copy = `INSERT INTO sessions (id, summary) SELECT 's' || i, ${summary} FROM sessions, numbers`;
  await sql(computer, 9_998, copy, "語".repeat(200));
  const made = await bothSides(10_000, () => client.newSession(computer.folder));
  expect(made).toEqual([expect.stringMatching(/^\w+$/), saying("at most 10000 sessions")]);
  expect(JSON.parse(await computer.pleat(["ls", "--json"]))).toHaveLength(10_000);
  expect((await client.request({ type: "sessions", watch: true })).sessions).toHaveLength(10_000);
});

test("32 running agents", async ({ computer, start }) => {
  const client = await start(128);
  const begin = () => client.newSession(computer.folder, { prompt: "/questions" });
  await inTurn(range(32), begin);
  const asking = async () => (await client.request({ type: "sessions", watch: false })).sessions.filter(({ ask }) => ask);
  await expect.poll(asking).toHaveLength(32);
  const refused = await begin();
  await expect.poll(() => computer.pleat(["export", refused])).toContain("Too many agents are at work: the limit is 32");
});

test("the latest 100 conversations from terminals", async ({ computer, start }) => {
  const client = await start(64);
  const write = (n) => {
    const header = { type: "session", id: `c${n}`, cwd: computer.folder };
    const prompt = { type: "message", id: "a", message: { role: "user", content: `Prompt ${n}` } };
    const lines = `${JSON.stringify(header)}\n${JSON.stringify(prompt)}\n`;
    const file = computer.writeInHome(`.pi/agent/sessions/a/${n}.jsonl`, lines);
    fs.utimesSync(file, n + 1, n + 1);
  };
  const listed = await bothSides(100, async (count) => {
    range(count, write);
    const { sessions } = JSON.parse((await client.request({ type: "terminal_sessions" })).list);
    return [sessions.length, sessions.at(-1).title];
  });
  expect(listed).toEqual([
    [100, "Prompt 0"],
    [100, "Prompt 1"],
  ]);
});

test("an image of 400 MiB decoded", async ({ computer, start }) => {
  const client = await start(512);
  const attach = (height) => {
    const uploads = [{ name: "vast.png", data: png(10_240, height).toString("base64") }];
    return client.newSession(computer.folder, { prompt: "Look", uploads });
  };
  const [session, refusal] = await bothSides(10_240, attach);
  expect(refusal).toContain("over 100 megapixels");
  expect((await computer.stored(session)).entries[0].kind.attachments).toMatchObject([{ pixels: [2000, 2000] }]);
});

test("a line of 64 MiB", async ({ computer, start }) => {
  const session = await beginFake({ computer, start }, 512);
  const [fits, over] = await bothSides(64 * MiB, (length) => computer.pleat(["send", session, `line ${length}`, "--wait"]));
  expect([fits.length > 63 * MiB, over]).toEqual([true, "The end."]);
  expect(await computer.storedTexts(session, "notice")).toContainEqual(saying("64 MiB"));
});

const titled = (count) => range(count, (n) => `Call ${n} of ${count}`);

test("64 calls in progress over ACP", async ({ computer, start }) => {
  const session = await beginFake({ computer, start }, 64);
  await bothSides(64, (count) => computer.pleat(["send", session, `calls ${count}`, "--wait"]));
  const calls = (await computer.stored(session)).entries.map(({ kind }) => kind).filter(({ type }) => type === "tool");
  expect(calls.map(({ summary }) => summary)).toEqual([...titled(64), "", ...titled(65).slice(1)]);
  expect(calls.map(({ status }) => status)).toEqual(range(129, () => "done"));
});

test("3 KiB of a call's output, inline", async ({ computer, start }) => {
  computer.configure(installAgent(computer, "fake"));
  const client = await start(64);
  const session = await client.newSession(computer.folder, { agent: "fake" });
  await bothSides(3 * KiB, (length) => computer.pleat(["send", session, `output ${length}`, "--wait"]));
  const outputs = (await client.entries(session)).flatMap(({ kind }) => kind.output ?? []);
  expect(outputs.map(({ preview, blob }) => [preview.length, Boolean(blob)])).toEqual([
    [3 * KiB, false],
    [3 * KiB, true],
  ]);
});

test("8 lines, or 1 KiB, of a running call's output", async ({ computer, start }) => {
  computer.configure(installAgent(computer, "fake"));
  const client = await start(64);
  for (const [scene, limit, piece] of [
    ["printLines", 8, "x\n"],
    ["printBytes", KiB, "x"],
  ]) {
    await bothSides(limit, async (count) => {
      const session = await client.newSession(computer.folder, { agent: "fake", prompt: `${scene} ${count}` });
      const shown = async () => (await client.entries(session)).at(-1).kind.output?.preview;
      await expect.poll(shown).toBe((count > limit ? "…\n" : "") + piece.repeat(limit));
    });
  }
});

const fan = (edges) => `flowchart LR\n${range(edges, (n) => `a${n} --> b\n`).join("")}`;

test("a component's picture of 8 MiB, and a diagram of 300 edges", async ({ computer, start }) => {
  const { call } = await holdTurn(computer, await beginFake({ computer, start }, 256));
  const draw = (length) => call("render_image", { path: writePicture(computer, length), alt: "Nothing" });
  expect(await bothSides(8 * MiB, draw)).toEqual([{ Ok: expect.any(String) }, { Err: saying("over 8 MiB") }]);
  const diagrams = await bothSides(300, (edges) => call("render_diagram", { text: fan(edges), alt: "A fan" }));
  expect(diagrams).toEqual([{ Ok: expect.any(String) }, { Err: saying("over 300 edges") }]);
});

test("a component's code of 32 KiB, and diff of 2,000 lines", async ({ computer, start }) => {
  computer.commit({ old: "" });
  const session = await beginFake({ computer, start }, 64);
  const { call } = await holdTurn(computer, session);
  await bothSides(32 * KiB, (length) => call("render_code", { text: "y".padStart(length, "x") }));
  // The hunk's header is one of them.
  const changed = (lines) => computer.write("old", "x\n".repeat(lines - 1));
  await bothSides(2000, (lines) => call("render_diff", { items: [{ path: changed(lines) }] }));
  const drawn = (await computer.stored(session)).entries.filter(({ kind }) => kind.type === "component");
  const [code, diffs] = [drawn.slice(0, 2), drawn.slice(2)];
  expect(code.map(({ kind }) => JSON.parse(kind.props).text)).toEqual(["y".padStart(32 * KiB, "x"), "x".repeat(32 * KiB)]);
  expect(code.map(({ kind }) => kind.left_out ?? "")).toEqual(["", "Left out: 1 character."]);
  expect(diffs.map(({ kind }) => kind.left_out ?? "")).toEqual(["", "Left out: 1 line."]);
});

const open = { open_terminal: { tab: "tab", size: [80, 24] } };

test("32 terminals", async ({ computer, start }) => {
  const tab = await start(256);
  const opened = await inTurn(range(33), async () => tab.ask("workspace", open, await tab.newSession(computer.folder)));
  expect(opened).toMatchObject([...range(32, () => ({ screen: { is_yours: true } })), saying("32 terminals open")]);
});

/** Starts the daemon, and gives a way to ask about a folder as a tab does. */
async function browse({ computer, start }, cap) {
  const tab = await start(cap);
  return async (query, folder = computer.folder) => tab.ask("workspace", query, await tab.newSession(folder));
}

const OVERVIEW = { overview: { seen: 0, is_browsing: true } };

/** Gives a new folder with a repository, which has one file. */
function repository(computer, name) {
  computer.folder = computer.makeFolder(name);
  computer.commit({ old: "The same words\n" });
  return computer.folder;
}

test("a picture of 8 MiB among the files", async ({ computer, start }) => {
  const ask = await browse({ computer, start }, 192);
  const read = async (length) => {
    writePicture(computer, length);
    const query = { path: "picture.png", from: { offset: 0, lines_before: 0 }, line: 0, stamp: 0 };
    const { content } = (await ask({ file: query })).file;
    return content.image?.pixels ?? content;
  };
  expect(await bothSides(8 * MiB, read)).toEqual([[2, 2], "binary"]);
});

test("100 new files checked for a rename", async ({ computer, start }) => {
  const ask = await browse({ computer, start }, 64);
  const marks = await bothSides(100, async (count) => {
    const folder = repository(computer, `new-${count}`);
    fs.renameSync(join(folder, "old"), join(folder, "moved"));
    range(count - 1, (n) => computer.write(`other-${n}`, "Other words\n"));
    const { changes } = (await ask(OVERVIEW)).overview;
    return changes.filter(({ path }) => !path.startsWith("other")).map(({ mark }) => mark);
  });
  expect(marks).toEqual([["renamed"], ["new", "deleted"]]);
});

test("8 MiB from git", async ({ computer, start }) => {
  const ask = await browse({ computer, start }, 128);
  const deep = range(15, () => "d".repeat(250)).join("/");
  const overviews = await bothSides(8 * MiB, async (length) => {
    const options = { cwd: repository(computer, `long-${length}`), env: computer.env, maxBuffer: 9 * MiB };
    const status = ["status", "--porcelain=v2", "-z", "--branch", "--untracked-files=all"];
    const missing = () => length - execFileSync(installed("git"), status, options).length;
    // A new file takes its path and three bytes.
    range(Math.floor(missing() / (deep.length + 8)) - 1, (n) => computer.write(`${deep}/${1000 + n}`, ""));
    range(Math.floor(missing() / 100) - 1, (n) => computer.write(String(n).padEnd(97, "x"), ""));
    computer.write("y".repeat(missing() - 3), "");
    const { count, remark } = (await ask(OVERVIEW)).overview;
    return [count > 2000, remark];
  });
  expect(overviews).toEqual([
    [true, ""],
    [false, saying("over 8 MiB for git to say")],
  ]);
});

test("20,000 folders watched", async ({ computer, start }) => {
  const ask = await browse({ computer, start }, 128);
  const overviews = await bothSides(20_000, async (count) => {
    const folder = computer.makeFolder(`wide-${count}`);
    range(count - 1, (n) => fs.mkdirSync(join(folder, String(n))));
    return (await ask(OVERVIEW, folder)).overview;
  });
  expect(overviews).toMatchObject([{ remark: "" }, { remark: saying("too large to watch whole") }]);
  expect(overviews[0].version).toBeGreaterThan(0);
});

test("50,000 names in the picker", async ({ computer, start }) => {
  const client = await start(64);
  range(49_999, (n) => fs.writeFileSync(join(computer.folder, String(n)), ""));
  const notes = await bothSides(50_000, async (count) => {
    computer.makeFolder(`project/folder-${count}`);
    return (await client.request({ type: "folders", path: `${computer.folder}/` })).note;
  });
  expect(notes).toEqual(["", saying("too large to list whole")]);
});
