// Whatever an agent prints, the daemon and the other sessions carry on.

import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { AGENTS, test, WORK } from "./support/agents/index.js";
import { expect } from "./support/fixtures.js";
import { text, thinking } from "./support/model.js";

const MANGLER = fileURLToPath(new URL("support/mangler.js", import.meta.url));

const AWKWARD = "日本語 😀 before\u2028after";

// One for each adapter.
for (const id of ["claude", "codex", "gemini", "pi"]) {
  const agent = AGENTS.find((each) => each.id === id);

  test.describe(agent.title, { tag: "@loopback" }, () => {
    test.use({ agent });

    test("noise loses no text, and damage reaches no other session", async ({ begin, computer, model, tab }) => {
      const [damage, program] = [join(computer.home, "damage"), join(computer.home, "bin", id)];
      const script = `#!/bin/sh\nexec '${process.execPath}' '${MANGLER}' '${damage}' '${program}' "$@"\n`;
      computer.configure(`agents.${id}.program = '${computer.write(join(computer.home, "faulty"), script, 0o755)}'`);
      const session = await begin({ asks: false });
      await model.reply([text(AWKWARD)]);
      await tab.send("Hello");
      await tab.expectTurns("completed");
      expect(await computer.storedTexts(session, "text")).toEqual([AWKWARD]);

      const bystander = await computer.pleat(["new", "--agent", "demo"]);
      const entries = async () => (await computer.stored(session)).entries.length;
      const before = await entries();
      computer.write(damage, "");
      await model.reply([thinking("Hm."), text("Damaged."), agent.run(`touch ${WORK}/file`)]);
      await model.reply([text("Done.")]);
      await tab.send("Again");
      await expect.poll(entries).toBeGreaterThan(before + 10);
      expect(await computer.pleat(["send", bystander, "/markdown", "--wait"])).not.toBe("");

      await tab.page.reload();
      await tab.expectConnection("connected");
      expect((await computer.storedTexts(session, "text"))[0]).toBe(AWKWARD);
    });
  });
}

test("a program that has stopped reading is ended before its input fills the memory @loopback", async ({ computer }) => {
  const keeper = computer.start(["keep", "sleep", "1000"], { input: null });
  keeper.type(Buffer.alloc(257 << 20));
  expect(await keeper.finished).toMatchObject({ code: 143, stderr: "It left 256 MiB of its input unread.\n" });
});
