// Full-text search, in the app and on the command line.

import { audit } from "./support/audit.js";
import { search } from "./support/control.js";
import { expect, test } from "./support/fixtures.js";
import { text, tool } from "./support/model.js";

const selected = (tab) => tab.page.evaluate(() => getSelection().toString());

test("it finds what is not loaded, and goes there", async ({ computer, daemon, tab }) => {
  const [long, short] = [await computer.newSession({ agent: "demo" }), await computer.newSession({ agent: "demo" })];
  await computer.pleat(["send", long, "/history 50", "--wait"]);
  await computer.pleat(["send", long, "/terminal for parseFrameHeader in 東京都", "--wait"]);
  await computer.pleat(["send", long, "/history 2500", "--wait"]);
  await computer.pleat(["send", short, "/terminal of 京都", "--wait"]);
  await tab.open(await daemon.link(long));
  await expect(tab.rows("turn_end").last()).toBeVisible();
  await expect(tab.transcript).not.toContainText("parseFrameHeader");

  const hits = (await search(tab, "京都")).filter({ has: tab.page.locator("mark") });
  await expect(hits).toHaveCount(2);
  await audit(tab.page, "search results");
  await tab.page.getByRole("checkbox", { name: "Only in this session" }).check();
  await expect(hits).toHaveCount(1);
  await tab.page.getByRole("combobox").fill("amehead");
  await expect(hits.locator("mark")).toHaveText("ameHead");
  await tab.page.keyboard.press("Enter");
  const found = tab.rows("prompt").filter({ hasText: "parseFrameHeader" });
  await expect(found).toBeInViewport();
  expect(await selected(tab)).toBe("ameHead");

  // What comes meanwhile does not take the reader away.
  await computer.pleat(["send", long, "/history 5", "--wait"]);
  await expect(found).toBeInViewport();
  await tab.button("Go to the latest").click();
  await expect(tab.rows("prompt").last()).toHaveText(/\/history 5/);

  await expect(await search(tab, '"a OR (b* -')).toHaveCount(0);
  await expect(tab.page.getByText("Nothing found.")).toBeVisible();
});

test("a hit in a tool's output opens the call @loopback", async ({ computer, daemon, model, session, tab }) => {
  const reads = ["one", "two"].map((name) =>
    tool("Read", { file_path: computer.write(`${name}.txt`, `${name}_needle\n`) }),
  );
  await model.reply(reads);
  await model.reply([text("Both are read.")]);
  await computer.pleat(["send", session, "Read them", "--wait"]);
  await tab.open(await daemon.link());
  await (await search(tab, "two_needle")).click();
  await expect(tab.transcript.getByText("two_needle")).toBeInViewport();
  expect(await selected(tab)).toBe("two_needle");

  expect(await computer.pleat(["search", "ONE_NEED"])).toMatch(
    /^\w+ {2}Read them\n {2}Claude Code, Read: .*one_needle/,
  );
  const [hit, ...others] = JSON.parse(await computer.pleat(["search", "are read", "--session", session, "--json"]));
  expect([hit, others]).toMatchObject([{ session, before: "Both ", matched: "are read", after: "." }, []]);
  expect(await computer.pleat(["search", "--json", "--", '-x\' OR "1"*'])).toBe("[]");
  expect(await computer.pleatFails(["search", "x", "--session", "nothing"])).toContain("No such session");
});

test("a hit in coloured code or far to the right is selected and shown @loopback", async ({ app, model }) => {
  const table = `| ${"a_wide_column | ".repeat(30)}\n|${"---|".repeat(30)}\n| ${"x | ".repeat(29)}farcell |`;
  const filler = "Some filler.\n\n".repeat(60);
  await model.reply([text(`${filler}\`\`\`js\nconst answer = compute(42);\n\`\`\`\n\n${table}\n\n${filler}`)]);
  await app.send("Begin");
  await app.expectTurns("completed");
  const isSelectionShown = () =>
    app.transcript.evaluate((viewport) => {
      const [found, frame] = [getSelection().getRangeAt(0), viewport].map((it) => it.getBoundingClientRect());
      return found.top >= frame.top && found.bottom <= frame.bottom && found.right <= frame.right;
    });
  for (const words of ["farcell", "answer = compute(4"]) {
    await (await search(app, words)).filter({ has: app.page.locator("mark") }).click();
    await expect.poll(() => selected(app)).toBe(words);
    await expect.poll(isSelectionShown).toBe(true);
    await expect(app.rows("text")).toBeFocused();
  }
});
