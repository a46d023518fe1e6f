// Every conductor, and none, on generated sessions.

import { expect, test } from "../browser/support/fixtures.js";
import { built, Program } from "../browser/support/processes.js";

test("the conductors", async () => {
  const { stdout, stderr } = await new Program(built("compare-conductors"), [], { env: {} }).finished;
  expect(stderr).toBe("");
  console.log(`\n${stdout}`);
});
