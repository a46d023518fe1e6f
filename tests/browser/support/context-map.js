// The context map of one tab.

import { expect } from "@playwright/test";

export class ContextMap {
  constructor(tab) {
    this.tab = tab;
    this.panel = tab.page.getByLabel("Context", { exact: true });
    this.blocks = this.panel.getByRole("listbox", { name: "Blocks" });
    this.inspector = this.region("Inspector");
    this.changes = this.region("Changes");
    this.steering = this.panel.getByRole("switch", { name: "Steering" });
    this.dialog = tab.page.getByRole("dialog");
  }

  region(name) {
    return this.panel.getByRole("region", { name, exact: true });
  }

  button(name) {
    return this.panel.getByRole("button", { name, exact: true });
  }

  /** A block's square, by its place. */
  square(at) {
    return this.blocks.locator(`#square-block-${at}`);
  }

  /** The squares whose names match. */
  squares(name) {
    return this.blocks.getByRole("option", { name });
  }

  async open() {
    await this.tab.button("Context map").click();
    await expect(this.button("Close the map")).toBeVisible();
  }

  async confirm(name) {
    await this.dialog.getByRole("button", { name, exact: true }).click();
    await expect(this.dialog).toBeHidden();
  }

  async turnSteeringOn() {
    await this.steering.click();
    await this.confirm("Turn on");
    await expect(this.steering).toBeChecked();
  }
}
