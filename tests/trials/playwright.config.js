// The trials are too long for every change, and run before a release. The makers write what other checks start from.

import { defineConfig } from "@playwright/test";

import specs from "../playwright.config.js";

export default defineConfig({
  ...specs,
  testDir: ".",
  outputDir: "../results",
  projects: [
    { name: "trials", testMatch: "*.trial.js", use: { transport: "relay" } },
    { name: "makers", testMatch: "*.maker.js" },
  ],
});
