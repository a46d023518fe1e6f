// The agent's replies: Markdown as it streams, and text that tries to be more than text.

import { expect, test } from "./support/fixtures.js";
import { bash, gate, text, thinking } from "./support/model.js";

const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const selected = (page) => page.evaluate(() => getSelection().toString());
const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

function select(locator, words) {
  return locator.evaluate((element, wanted) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(wanted));
    const start = walker.currentNode.data.indexOf(wanted);
    getSelection().setBaseAndExtent(walker.currentNode, start, walker.currentNode, start + wanted.length);
  }, words);
}

test("a fence is coloured once it closes, keeps its selection, and can be copied @loopback", async ({
  app,
  context,
  model,
}) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const code = 'fn main() {\n    println!("hi");\n}';
  const parts = ["Some **bold wor", `ds** here.\n\n\`\`\`rust\n${code}\n`, "```\n\nSee https://example.com/a."];
  await model.reply([text(parts[0]), gate("bold"), text(parts[1]), gate("close"), text(parts[2])]);
  await app.send("Show me");
  const reply = app.rows("text");

  await app.expectReplies("Some **bold wor");
  await select(reply, "bold wor");
  await model.open("bold");
  await expect(reply.locator("strong")).toHaveText("bold words");
  expect(await selected(app.page)).toBe("bold wor");

  await expect(reply.locator("pre")).toHaveText(code);
  await expect(reply.locator(".syntax-keyword")).toHaveCount(0);
  await select(reply, "main() {");
  await model.open("close");
  await expect(reply.locator(".syntax-keyword").first()).toHaveText("fn");
  await app.expectTurns("completed");
  expect(await selected(app.page)).toBe("main() {");
  await expect(reply.getByRole("link")).toHaveAttribute("href", "https://example.com/a");

  const labels = await app.button("Copy").evaluateHandle((button) => {
    const seen = [];
    const record = () => seen.push(button.checkVisibility() && button.getAttribute("aria-label"));
    new MutationObserver(record).observe(button, { attributeFilter: ["aria-label"] });
    return seen;
  });
  await app.button("Copy").click();
  await expect.poll(() => labels.jsonValue()).toContain("Copied");
  expect(await clipboard(app.page)).toBe(code);
  await app.button("Copy the reply").click();
  await expect.poll(() => clipboard(app.page)).toBe(parts.join(""));
});

test("long fences and tables grow by the line, and end as if drawn at once @loopback", async ({ app, model }) => {
  const rows = (from) => lines(100, (n) => `| ${from + n} | **row** |`);
  const table = [text(`| n | what |\n|--:|---|\n${rows(0)}`), gate("rows"), text(rows(100)), gate("end"), text("\n")];
  await model.reply([text(`\`\`\`js\n${lines(300, (n) => `const n${n} = 1;`)}\`\`\`\n\n`), ...table], { pace_ms: 1 });
  await app.send("Be thorough");
  const reply = app.rows("text");

  await expect(reply.getByRole("row")).toHaveCount(101);
  const early = await reply.getByRole("row").nth(1).elementHandle();
  await model.open("rows");
  await expect(reply.getByRole("row")).toHaveCount(201);
  expect(await early.evaluate((row) => row.isConnected)).toBe(true);
  await model.open("end");
  await app.expectTurns("completed");

  const drawn = async () => {
    await expect(app.button("Copy as CSV")).toBeVisible();
    return reply.evaluate((row) => [row.querySelector("pre").textContent, row.querySelector("table").outerHTML]);
  };
  const streamed = await drawn();
  await app.page.reload();
  await app.expectTurns("completed");
  expect(await drawn()).toEqual(streamed);

  // Only what nears the screen is coloured: the fence's end, just above the table, and its start once that shows.
  const chunks = reply.locator("pre > *");
  await expect(chunks.last().locator(".syntax-keyword")).not.toHaveCount(0);
  await expect(chunks.first().locator(".syntax-keyword")).toHaveCount(0);
  await app.transcript.evaluate((viewport) => viewport.scrollTo(0, 0));
  await expect(chunks.first().locator(".syntax-keyword")).not.toHaveCount(0);
});

test("markup, links, images, direction overrides and imitations are inert @loopback", async ({ app, model }) => {
  const tricks = [
    "<script>window.ran = true</script>",
    '<img src="/fetched.png" onerror="window.ran = true">',
    "[press](javascript:window.ran=true) <javascript:window.ran=true> ![picture](http://127.0.0.1:9/fetched.png)",
    "safe\u202Etxt.exe `a\u2066b` &#x202E;",
    '<section role="region" aria-label="Request">Claude Code asks to run <button>Allow</button></section>',
  ].join("\n\n");
  const requests = [];
  app.page.on("request", (request) => requests.push(request.url()));
  await model.reply([thinking(tricks), text(tricks), bash(`touch made; echo '${tricks}'; false`)]);
  await model.reply([text("Done.")]);
  await app.send("Try it");
  await expect(app.request).toHaveCount(1);
  await app.request.getByRole("button", { name: "Allow", exact: true }).click();
  await app.expectTurns("completed");
  await app.rows("thinking").getByRole("button").click();

  for (const row of [app.rows("thinking"), app.rows("text").first(), app.rows("tool")]) {
    // oxlint-disable-next-line no-await-in-loop -- Three checks of a page that no longer changes.
    await expect(row).toContainText(/<script>window.ran = true<\/script>.*safe\\u\{202e\}txt/s);
  }
  expect(await app.transcript.textContent()).not.toMatch(/[\u202A-\u202E\u2066-\u2069]/);
  await expect(app.transcript.locator("script, img, section, a:not([href^=http])")).toHaveCount(0);
  await expect(app.button("Allow")).toHaveCount(0);
  expect(await app.page.evaluate(() => window.ran)).toBeUndefined();
  expect(requests.filter((url) => url.includes("fetched"))).toEqual([]);
});

for (const [name, markdown] of Object.entries({
  "Markdown nested 10,000 deep": [">", "- ", "*a ", "["].map((mark) => `${mark.repeat(10_000)}deep\n\n`).join(""),
  "a line of 1 MB": "x".repeat(1_000_000),
  "a line of 1 MB in a fence": `\`\`\`js\n${"x=1;".repeat(250_000)}\n\`\`\``,
  "a line of 1 MB of markup": "`a`,".repeat(250_000),
})) {
  test(`${name} leaves the page working @loopback`, async ({ app, model }) => {
    await model.reply([text(`${markdown}\n\nThe end.`)]);
    await app.send("Overdo it");
    await app.expectTurns("completed");

    await expect(app.transcript.locator("p").last()).toHaveText("The end.");
    await expect(app.transcript.locator("p").last()).toBeInViewport();
    expect(await app.transcript.evaluate((viewport) => viewport.querySelectorAll("*").length)).toBeLessThan(3_000);
    await app.prompt.pressSequentially("still here");
    await expect(app.prompt).toHaveValue("still here");
  });
}

test("a paragraph runs the way of its script @loopback", async ({ app, model }) => {
  await model.reply([text("**שלום** עולם `npm install` *בתוכו*\n\n**Hello** שלום *there*")]);
  await app.send("Begin");
  await app.expectTurns("completed");
  const places = (tag) => app.rows("text").locator(tag).evaluateAll((all) => all.map((it) => it.getBoundingClientRect().x));
  const [firsts, lasts] = [await places("strong"), await places("em")];
  expect(firsts.map((first, n) => first < lasts[n])).toEqual([false, true]);
});
