// The limits that the app keeps by itself.

import { randomBytes } from "node:crypto";

import { search } from "../browser/support/control.js";
import { bothSides, expect, holdTurn, installAgent, inTurn, KiB, range, sql, test as base } from "./limits.js";

const test = base.extend({
  /** Another device. The agent `fake` is installed. */
  client: async ({ computer, start }, use) => {
    computer.configure(installAgent(computer, "fake"));
    await use(await start(96));
  },

  /** Shows a new session in `tab`, and gives its id. */
  show: async ({ client, computer, stoppedDaemon: daemon, tab }, use) => {
    await use(async (more) => {
      const session = await client.newSession(computer.folder, more);
      await tab.open(await daemon.link(session));
      return session;
    });
  },
});

const local = (tab, key) => tab.page.evaluate((name) => localStorage.getItem(name) ?? "", key);
const setLocal = (tab, ...entry) => tab.page.evaluate(([key, value]) => localStorage.setItem(key, value), entry);

/** Calls a method of the app's store in IndexedDB. */
function records(tab, ...call) {
  return tab.page.evaluate(async ([method, ...args]) => {
    // oxlint-disable-next-line consistent-function-scoping -- It runs in the page.
    const done = (request) => new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const database = await done(indexedDB.open("pleat"));
    const store = database.transaction("records", "readwrite").objectStore("records");
    return done(store[method](...args)).finally(() => database.close());
  }, call);
}

const record = async (tab, key) => JSON.parse((await records(tab, "get", key)) ?? "[]");

test("a paste of 64 KiB", async ({ computer, show, tab }) => {
  await show();
  await tab.send("!!stty raw -echo; echo ready; head -c 65536 > pasted");
  await expect(tab.page.getByRole("group", { name: "Screen" })).toContainText("ready");
  const paste = (text) =>
    tab.page.getByRole("textbox", { name: /^Terminal/ }).evaluate((field, pasted) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", pasted);
      field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, text);
  await paste("y".repeat(64 * KiB + 1));
  await expect(tab.alert).toContainText("takes 64 KiB at once");
  await paste("x".repeat(64 * KiB));
  await expect(tab.rows("shell")).toContainText("exit 0");
  expect(computer.read("pasted")).toMatch(/^x{65536}$/);
});

async function expectFull(field) {
  await field.fill("x".repeat(3999));
  await field.pressSequentially("yz");
  await expect(field).toHaveValue(/^x{3999}y$/);
}

test("4,000 characters of an answer, a reason or a comment", async ({ computer, show, tab }) => {
  computer.commit({ file: "one\n" });
  computer.write("file", "two\n");
  await show({ prompt: "/questions" });
  await expectFull(tab.request.getByRole("textbox", { name: "Your own answer" }).first());
  await tab.button("Skip").click();
  await expect(tab.button("Keep planning")).toBeVisible();
  await expectFull(tab.request.getByRole("textbox", { name: "Reason" }));
  await tab.page.getByRole("button", { name: /^Branch/ }).click();
  await tab.button("Comment on line 1").click();
  await expectFull(tab.page.getByRole("textbox", { name: /^Comment/ }));
});

test("200 characters in the palette", async ({ show, tab }) => {
  await show();
  await search(tab, "x".repeat(199));
  const field = tab.page.getByRole("combobox", { name: "Search" });
  await field.pressSequentially("yz");
  await expect(field).toHaveValue(/^x{199}y$/);
});

for (const [scene, limit] of Object.entries({ rows: 200, columns: 12 })) {
  test(`${limit} ${scene} in a table that becomes a component`, async ({ client, show, tab }) => {
    const session = await show({ agent: "fake" });
    await inTurn([limit + 1, limit], (count) =>
      client.command({ type: "session", session, action: { type: "prompt", text: `${scene} ${count}` } }),
    );
    await tab.expectTurns("completed", "completed");
    const [over, fits] = await tab.rows("text").all();
    await expect(fits.getByRole("button", { name: "Copy as CSV" })).toBeVisible();
    await over.scrollIntoViewIfNeeded();
    await expect(over.getByRole("cell")).toHaveCount(limit + 1);
    await expect(over.getByRole("button", { name: "Copy as CSV" })).toHaveCount(0);
  });
}

test("200 rows in the page", async ({ show, tab }) => {
  // With the prompt and the turn's end, these make 200 rows and 201.
  const drawn = await bothSides(198, async (steps) => {
    await show({ prompt: `/history ${steps}` });
    await tab.expectTurns("completed");
    await expect(async () => {
      await tab.transcript.evaluate((viewport) => viewport.scrollTo(0, 0));
      expect(await tab.rows("prompt").count()).toBe(1);
    }).toPass({ intervals: [100] });
    return [await tab.transcript.locator("[data-kind]").count(), await tab.rows("turn_end").count()];
  });
  expect(drawn).toEqual([
    [200, 1],
    [200, 0],
  ]);
});

/** Runs in the page. It scrolls up through all the rows that the app holds, and gives the first one's id. */
async function firstHeld(viewport) {
  do {
    viewport.scrollTo(0, 0);
    viewport.dispatchEvent(new Event("scroll"));
    // The app draws any rows that it holds in a timer before this one.
    await new Promise((resolve) => setTimeout(resolve));
  } while (viewport.scrollTop > 0);
  return Number(viewport.querySelector("[data-entry]").dataset.entry);
}

test("1,000 rows held", async ({ show, stoppedDaemon: daemon, tab }) => {
  const firsts = await bothSides(1000, async (rows) => {
    await show();
    await tab.send(`/history ${rows - 2}`);
    await expect(tab.rows("turn_end")).toBeInViewport();
    // So that none can be fetched again.
    daemon.program.signal("SIGSTOP");
    return tab.transcript.evaluate(firstHeld).finally(() => daemon.program.signal("SIGCONT"));
  });
  expect(firsts).toEqual([1, 1001 - 399]);
});

for (const [what, limit, parent] of [
  ["the last 50 rows of a subagent", 50, "2"],
  ["8 subagents within each other", 8, "id - 1"],
]) {
  test(what, async ({ client, computer, stoppedDaemon: daemon, tab }) => {
    // The demo has no such subagents, so its steps are put under each other in the database.
    await bothSides(limit, async (count) => {
      const session = await client.newSession(computer.folder);
      await computer.pleat(["send", session, `/history ${count + 1}`, "--wait"]);
      const own = "session = (SELECT n FROM sessions WHERE id = ?)";
      const call = `(SELECT json_set(entry -> '$.kind', '$.class', 'agent') FROM entries WHERE id = 2 AND ${own})`;
      const nested = `json_set(entry, '$.kind', json(${call}), '$.parent', iif(id > 2, ${parent}, NULL))`;
      const nest = `UPDATE entries SET entry = ${nested} WHERE id BETWEEN 2 AND ${count + 2} AND ${own}`;
      await sql(computer, 1, nest, session, session);
      await tab.open(await daemon.link(session));
      await inTurn(range(parent === "2" ? 1 : count), (n) => tab.rows("tool").nth(n).getByRole("button").first().click());
      await expect(tab.rows("tool")).toHaveCount(limit + 1);
      await expect(tab.button("Show earlier steps (1)")).toHaveCount(count - limit);
    });
  });
}

test("a message of 8 KiB from an artifact", async ({ computer, show, tab }) => {
  const { call } = await holdTurn(computer, await show({ agent: "fake" }));
  // The frame wraps it, with a token of 24 characters.
  const room = 8 * KiB - JSON.stringify({ token: "t".repeat(24), method: "error", text: "" }).length;
  const html = `<p>Page</p><script>onunhandledrejection = (event) => event.preventDefault();
    Promise.reject("y".repeat(${room + 1})); Promise.reject("x".repeat(${room}))</script>`;
  await call("emit_artifact", { title: "Page", alt: "A page", html });
  // Had the first come through, the second would have come too soon after it.
  await expect(tab.page.getByRole("figure").locator(".caption.bad")).toHaveText(/^x+…$/);
});

/** Draws an artifact. It gives a way to run a script there, at a time that the app then reads from its clock. */
async function drawArtifact({ computer, show, tab }) {
  const { call } = await holdTurn(computer, await show({ agent: "fake" }));
  await call("emit_artifact", { title: "Page", alt: "A page", html: "<p>Page</p>" });
  const inside = tab.page.getByRole("figure").frameLocator("iframe").frameLocator("iframe").getByText("Page");
  await expect(inside).toBeVisible();
  // This listener comes after the app's.
  await tab.page.evaluate(() => addEventListener("message", ({ data }) => (window.lastHeard = data)));
  const began = Date.now();
  return async (millis, prompt) => {
    await tab.page.clock.setFixedTime(began + millis);
    await inside.evaluate((_, text) => window.host.prompt(text), prompt);
    await expect.poll(() => tab.page.evaluate(() => window.lastHeard)).toContain(`"${prompt}"`);
  };
}

test("two messages a second from an artifact, and a prompt of 2,000 characters", async ({ computer, show, tab }) => {
  const ask = await drawArtifact({ computer, show, tab });
  const request = tab.page.getByRole("group", { name: /^The page asks/ });
  await ask(0, "é".repeat(2001));
  await ask(499, "Too soon");
  await expect(request).toHaveCount(0);
  await ask(500, "é".repeat(2000));
  await expect(request).toContainText("é".repeat(2000));
});

test("100 prompts recalled, of 4,000 bytes", async ({ show, tab }) => {
  await show({ agent: "fake", prompt: "hold" });
  const earlier = range(99, (n) => `Prompt ${n}`);
  await setLocal(tab, "history", earlier.join("\0"));
  const recalledAfter = async (prompt) => {
    await tab.send(prompt);
    await expect(tab.prompt).toHaveValue("");
    return (await local(tab, "history")).split("\0").map((entry) => entry.split("\x01").at(-1));
  };
  const longest = "é".repeat(2000);
  expect(await recalledAfter(longest)).toEqual([longest, ...earlier]);
  expect(await recalledAfter(`${longest}x`)).toEqual([longest, ...earlier]);
  expect(await recalledAfter("Last")).toEqual(["Last", longest, ...earlier.slice(0, -1)]);
});

test("200 read marks, and 20 sessions to show offline", async ({ show, tab }) => {
  await show();
  const [{ daemon }] = await record(tab, "pairings");
  await tab.page.goto(new URL("/healthz", tab.page.url()).href);
  const [marked, opened] = [range(199, (n) => `s${n}`), range(19, (n) => `s${n}`)];
  await setLocal(tab, "seen", marked.map((id) => `${id} 1`).join("\n"));
  await records(tab, "put", JSON.stringify(opened), `seen/${daemon}/opened`);
  for (const dropped of [0, 1]) {
    const session = await show({ agent: "fake", prompt: "line 300" });
    for (const list of [marked, opened]) list.splice(0, Infinity, session, ...list.slice(0, list.length - dropped));
    await expect.poll(async () => (await local(tab, "seen")).match(/^\w+/gm)).toEqual(marked);
    await expect.poll(() => record(tab, `seen/${daemon}/opened`)).toEqual(opened);
  }
});

test("60 entries, or 256 KiB, of a session to show offline", async ({ show, tab }) => {
  const keptAfter = async (agent, prompt) => {
    const session = await show({ agent });
    await tab.send(prompt);
    const [{ daemon }] = await record(tab, "pairings");
    const kept = async () => JSON.parse((await records(tab, "get", `seen/${daemon}/session/${session}`)) ?? "{}").entries;
    await expect.poll(async () => (await kept())?.at(-1)?.kind.type).toBe("turn_end");
    return kept();
  };
  // The prompt and the turn's end are two more.
  expect((await bothSides(58, (steps) => keptAfter("demo", `/history ${steps}`))).map(([{ id }]) => id)).toEqual([1, 2]);
  // A notice follows this agent's first reply.
  const room = 256 * KiB - (await keptAfter("fake", "text 1")).at(-2).text.length;
  const copies = await bothSides(room, (length) => keptAfter("fake", `text ${length}`));
  expect(copies.map((entries) => entries.findIndex(({ kind }) => kind.type === "text"))).toEqual([1, 0]);
});

test("200 sessions in the list that is kept", async ({ client, computer, stoppedDaemon: daemon, tab }) => {
  const sessions = await inTurn(range(199), () => client.newSession(computer.folder));
  await bothSides(200, async () => {
    sessions.push(await client.newSession(computer.folder));
    await tab.open(await daemon.link());
    const [{ daemon: key }] = await record(tab, "pairings");
    const kept = async () => (await record(tab, `seen/${key}/list`)).map(({ id }) => id);
    await expect.poll(kept).toEqual(sessions.toReversed().slice(0, 200));
  });
});

test("32 computers remembered", async ({ show, tab }) => {
  await show();
  const [own] = await record(tab, "pairings");
  await bothSides(31, async (count) => {
    await tab.page.goto(`${own.origin}/healthz`);
    const others = range(count, () => ({ ...own, daemon: randomBytes(32).toString("base64url") }));
    await records(tab, "put", JSON.stringify(others), "pairings");
    await show();
    await expect.poll(() => record(tab, "pairings")).toEqual([own, ...others.slice(0, 31)]);
  });
});
