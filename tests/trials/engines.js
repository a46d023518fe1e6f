// WebKitGTK and Firefox as the system has them, driven through WebDriver. Playwright drives only its own builds of these.

import * as fs from "node:fs";

import { Builder, By } from "selenium-webdriver";

import { expect } from "../browser/support/fixtures.js";
import { descendantsOf, freePort, installed, killIfAlive, Program } from "../browser/support/processes.js";

const PACKAGES = "On Debian: apt install webkit2gtk-driver xvfb firefox-esr";

function system(command) {
  expect(fs.existsSync(`/usr/bin/${command}`), `this needs ${command}. ${PACKAGES}`).toBe(true);
  return `/usr/bin/${command}`;
}

/** Each starts its driver with `run`, and gives the capabilities to ask that for. */
export const ENGINES = {
  async WebKitGTK(run, port) {
    const screen = run(system("Xvfb"), ["-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp"]);
    await expect.poll(() => screen.stdout).toMatch(/^\d+\n/);
    run(system("WebKitWebDriver"), [`--port=${port}`], { DISPLAY: `:${screen.stdout.trim()}`, NO_AT_BRIDGE: "1" });
    return { browserName: "MiniBrowser" };
  },
  Firefox(run, port, proxy) {
    run(installed("geckodriver"), ["--port", String(port), "--websocket-port", "0"]);
    return {
      browserName: "firefox",
      // Whatever it would fetch by itself ends there. Loopback never goes through a proxy.
      proxy: { proxyType: "manual", httpProxy: proxy, sslProxy: proxy },
      "moz:firefoxOptions": { binary: system("firefox-esr"), args: ["-headless"] },
    };
  },
};

/** Calls `use` with a `Window` of that engine, and then ends all that was started for it. */
export async function withWindow(engine, computer, proxy, use) {
  const [programs, port, home] = [[], await freePort(), computer.makeFolder("browser")];
  const run = (path, args, more) => {
    programs.push(new Program(path, args, { env: { HOME: home, TMPDIR: home, PATH: "/usr/bin:/bin", ...more } }));
    return programs.at(-1);
  };
  try {
    const [capabilities, url] = [await ENGINES[engine](run, port, proxy), `http://127.0.0.1:${port}`];
    await expect.poll(() => fetch(`${url}/status`).then(({ ok }) => ok, () => false)).toBe(true);
    const driver = await new Builder().disableEnvironmentOverrides().usingServer(url).withCapabilities(capabilities).build();
    await driver.manage().window().setRect({ width: 1280, height: 900 });
    await use(new Window(driver));
    await driver.quit();
  } finally {
    for (const { pid } of programs.flatMap((program) => [program, ...descendantsOf(program.pid)])) killIfAlive(pid);
  }
}

class Window {
  constructor(driver) {
    this.driver = driver;
  }

  /** The text, or an attribute, of everything that matches. */
  read(selector, attribute) {
    const script = "return [...document.querySelectorAll(arguments[0])].map((it) => arguments[1] ? it.getAttribute(arguments[1]) : it.textContent.trim())";
    return this.driver.executeScript(script, selector, attribute ?? "");
  }

  eventually(selector, attribute) {
    return expect.poll(() => this.read(selector, attribute), { message: selector, intervals: [100] });
  }

  async press(name) {
    const buttons = By.xpath(`//button[not(@disabled) and (@aria-label="${name}" or normalize-space(text())="${name}" or normalize-space()="${name}")]`);
    await expect(async () => (await this.driver.findElements(buttons)).at(-1).click()).toPass({ timeout: 40_000 });
  }

  async send(words) {
    await this.eventually('textarea[aria-label="Prompt"]').toHaveLength(1);
    await this.driver.findElement(By.css('textarea[aria-label="Prompt"]')).sendKeys(words);
    await this.press("Send");
  }
}
