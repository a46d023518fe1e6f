// The time-outs of minutes, and those that need a real agent or a service worker. They too are waited out side by side.

import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";

import { mergeTests } from "@playwright/test";

import { claude } from "../browser/support/agents/claude.js";
import { codex } from "../browser/support/agents/codex.js";
import { pi } from "../browser/support/agents/pi.js";
import { Computer } from "../browser/support/computer.js";
import { numberedWords, text } from "../browser/support/model.js";
import { test as withPhone } from "../browser/support/phone.js";
import { Daemon } from "../browser/support/servers.js";
import { Client, dial, get } from "./limits-client.js";
import {
  beginReal,
  completing,
  completionOf,
  holdSteered,
  installGemini,
  installReal,
  installScorer,
  score,
} from "./limits-steering.js";
import { around, cappedAt, expect, inTurn, saying, slowGit, test as base, UNCAPPED, waitOut } from "./limits.js";

const test = mergeTests(withPhone, base);

const NOT_APPLIED = "The change is stored, but not applied.";

/** On a computer of its own, since a daemon makes one session at a time. */
async function makeWorktree(computer, seconds) {
  const [daemon, repository] = [new Daemon(computer, null), slowGit(computer, "worktree")];
  try {
    await daemon.start({ within: cappedAt(64) });
    return await (await Client.ofDevice(await daemon.link())).newSession(repository(seconds), { worktree: true });
  } finally {
    await daemon.destroy();
    computer.erase();
  }
}

test("time-outs of minutes", async ({ computer, listen, model, start, startRelay, stoppedDaemon: daemon }) => {
  test.setTimeout(420_000);
  const completions = around(110, 8);
  const conductors = completions.map((seconds) => completing(computer, `after-${seconds}`, `wait ${seconds}`));
  computer.configure(conductors.join("") + installScorer(computer));
  await installGemini({ computer, listen });
  installReal(computer, claude, '[ -f slow-start ] && sleep "$(cat slow-start)"; exec');
  const [client, relay] = [await start(192), await startRelay(32)];

  await waitOut({
    "a pairing link": {
      seconds: around(300, 5),
      attempt: async (seconds) => (await Client.ofDevice(await delay(seconds * 1000, await daemon.link()))).greeting,
      outcomes: ["welcome", "link_expired"],
    },
    "a connection to a relay that is no WebSocket": {
      seconds: around(300, 5),
      async attempt(seconds) {
        const [socket, until] = [dial(relay.port), Date.now() + seconds * 1000];
        while (Date.now() < until) {
          await delay(Math.min(2000, until - Date.now()));
          if (socket.destroyed || !(await get(socket, "/healthz")).includes("200 OK")) return "closed";
        }
        return "open";
      },
      outcomes: ["open", "closed"],
    },
    "making a worktree": {
      seconds: around(300, 5),
      attempt: (seconds) => makeWorktree(new Computer(model.url), seconds),
      outcomes: [expect.stringMatching(/^\w+$/), saying("took over 300 s")],
    },
    "a side completion": {
      seconds: completions,
      async attempt(seconds) {
        const { context } = await holdSteered({ client, computer });
        return completionOf(computer, context, `after-${seconds}`);
      },
      outcomes: [{ text: "Done." }, { error: saying("did not answer within 110 seconds") }],
    },
    "Thermocline's scorer": {
      seconds: around(120, 8),
      attempt: (seconds) => score({ client, computer }, { seconds }),
      outcomes: [saying("Scorer: scorer.cjs."), saying("did not answer within 120 seconds")],
    },
    "Claude Code's turn, for a fold": {
      seconds: around(300, 10),
      async attempt(seconds) {
        const { fold, session } = await beginReal({ computer, model }, claude);
        await model.reply([text(numberedWords(1, 50))], { when: `Take ${seconds}`, over_ms: seconds * 1000 });
        await computer.pleat(["send", session, `Take ${seconds}`]);
        return fold();
      },
      outcomes: [{ code: 0 }, { code: 1, stderr: saying(`${NOT_APPLIED} The turn has gone on for 5 minutes`) }],
    },
    "Claude Code taking a fold": {
      // It must also start, and rewrite its conversation.
      seconds: [48, 62],
      async attempt(seconds) {
        const { fold, folder, session } = await beginReal({ computer, model }, claude);
        computer.write(join(folder, "slow-start"), String(seconds));
        await client.act(session, { type: "end" });
        return fold();
      },
      outcomes: [{ code: 0 }, { code: 1, stderr: saying(`${NOT_APPLIED} The agent did not take it within a minute`) }],
    },
  });
});

/** Passes the daemon's lines on to pi. Each answer with folds is as late as the next number in SLOW_FOLDS says. */
const SLOW_FOLDS = `
  const waits = process.env.SLOW_FOLDS?.split(" ") ?? [];
  require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    if (JSON.parse(line).value?.includes('"folds"')) setTimeout(() => console.log(line), (waits.shift() ?? 0) * 1000);
    else console.log(line);
  });`;

test("time-outs of real agents", async ({ computer, listen, model, start }) => {
  test.setTimeout(180_000);
  const checkIns = [];
  // Stands before the door that Claude Code's plugin uses.
  const porter = await listen(async (request, response) => {
    const [, seconds, door] = request.url.match(/^\/(\d+)\/(.+)/);
    const options = { method: "POST", headers: { "content-type": "application/json" }, body: await buffer(request) };
    if (door.endsWith("/check-in")) {
      // Claude Code would wait for the answer before it reports that it has started.
      response.end();
      checkIns.push(delay(seconds * 1000).then(() => fetch(door, options)));
    } else {
      const answer = await fetch(door, options);
      response.writeHead(answer.status).end(await answer.text());
    }
  });
  installReal(computer, claude, `[ -f slow-door ] && PLEAT_DOOR="http://${porter}/$(cat slow-door)/$PLEAT_DOOR"; exec`);
  installReal(computer, codex, '[ "$1" = debug ] && sleep "${SLOW_LIST:-0}"; exec');
  installReal(computer, pi, `${UNCAPPED.join(" ")} node '${computer.writeInHome("slow.cjs", SLOW_FOLDS)}' |`);
  const listings = around(30, 6);
  computer.configure(listings.map((seconds) => completing(computer, `after-${seconds}`, `Aside ${seconds}`)).join(""));
  const client = await start(192);

  const wasLate = async (waits) => {
    const { session, turn } = await beginReal({ computer, model }, pi, { env: { SLOW_FOLDS: waits } });
    await turn([text("Done.")]);
    return (await computer.storedTexts(session, "notice")).some((it) => it.includes("Steering took too long"));
  };
  await waitOut({
    "pi's first folds": { seconds: around(30), attempt: (seconds) => wasLate(`${seconds}`), outcomes: [false, true] },
    "pi's later folds": { seconds: around(5), attempt: (seconds) => wasLate(`0 ${seconds}`), outcomes: [false, true] },
    "Codex listing its models": {
      seconds: listings,
      async attempt(seconds) {
        const { context } = await beginReal({ computer, model }, codex, { env: { SLOW_LIST: String(seconds) } });
        await model.reply([text("Done.")], { when: `Aside ${seconds}` });
        return completionOf(computer, context, `after-${seconds}`);
      },
      outcomes: [{ text: "Done." }, { error: saying("models could not be listed") }],
    },
  });
  // By itself, since Claude Code is slow to start beside the others.
  await waitOut({
    "the plugin checking in": {
      // The 3 s begin a little after the plugin has sent this.
      seconds: [2, 6],
      async attempt(seconds) {
        const { fold, folder, session } = await beginReal({ computer, model }, claude);
        computer.write(join(folder, "slow-door"), String(seconds));
        await client.act(session, { type: "end" });
        return fold();
      },
      outcomes: [{ code: 0 }, { code: 1, stderr: saying("did not run Pleat's plugin") }],
    },
  });
  // The late one must not outlive the daemon.
  await Promise.all(checkIns);
});

/** Runs in the service worker. It presses a notification's button, and gives the titles of those that follow. */
async function press(data) {
  await registration.showNotification("Asks", { data });
  const [[notification], titles] = [await registration.getNotifications(), []];
  const show = registration.showNotification;
  registration.showNotification = async (title) => titles.push(title);
  const event = new NotificationEvent("notificationclick", { notification, action: "deny" });
  await new Promise((resolve) => self.dispatchEvent(Object.assign(event, { waitUntil: resolve })));
  registration.showNotification = show;
  return titles;
}

test("20 s for an answer from a notification", async ({ computer, phone, start, stoppedDaemon: daemon }) => {
  const client = await start(64);
  const link = await daemon.link();
  await phone.context.grantPermissions(["notifications"]);
  await phone.open(link);
  await phone.expectInstalled();
  const [key] = new URLSearchParams(new URL(link).hash.slice(1)).get("pair").split(".");
  const titles = await inTurn(around(20, 3), async (seconds) => {
    const session = await client.newSession(computer.folder, { prompt: "/questions" });
    const asks = async () => (await client.request({ type: "watch", session })).state.asks ?? [];
    await expect.poll(asks).toHaveLength(1);
    const [{ id: ask, choices }] = await asks();
    daemon.program.signal("SIGSTOP");
    const thawed = delay(seconds * 1000).then(() => daemon.program.signal("SIGCONT"));
    const data = { computer: key, session, ask, deny: choices.at(-1).id };
    return phone.context.serviceWorkers()[0].evaluate(press, data).finally(() => thawed);
  });
  expect(titles).toEqual([[], ["Your answer was not confirmed"]]);
});
