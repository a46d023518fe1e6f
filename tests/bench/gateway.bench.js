// What the gateway adds to a large request that grows by a step each time, and has half of its results folded.

import { request } from "node:http";

import { gemini } from "../browser/support/agents/acp.js";
import { longLog } from "../browser/support/context.js";
import { test } from "../browser/support/fixtures.js";
import { noteBaseUrl } from "../browser/support/gateway.js";
import { API_KEY, text } from "../browser/support/model.js";
import { median, repeat, tenfold } from "./figures.js";

const STEPS_PER_MEGABYTE = 235;

/** By megabytes. The model keeps every request, so it can take only a few large ones. */
const ROUNDS = { 1: 41, 10: 5 };

function step(number, output) {
  const call = { id: `call-${number}`, name: "read_file" };
  return [
    { parts: [{ text: `Step ${number}.` }, { functionCall: { ...call, args: { file_path: "log" } } }], role: "model" },
    { parts: [{ functionResponse: { ...call, response: { output } } }], role: "user" },
  ];
}

/** Until the reply begins. It is on a new connection, as a request is after a pause. */
function timeToAnswer(base, body) {
  const headers = { "content-type": "application/json", "x-goog-api-key": API_KEY };
  return new Promise((resolve, reject) => {
    const [url, started] = [`${base}/v1beta/models/any:streamGenerateContent?alt=sse`, performance.now()];
    const sending = request(url, { method: "POST", headers, agent: false }, (reply) => {
      const time = performance.now() - started;
      reply.resume().on("end", () => (reply.statusCode === 200 ? resolve(time) : reject(new Error(reply.statusMessage))));
    });
    sending.on("error", reject).end(body);
  });
}

for (const [megabytes, report] of tenfold(1, 10)) {
  test(`the gateway, with ${megabytes} MB`, async ({ computer, model, stoppedDaemon: daemon }) => {
    gemini.install(computer);
    const baseUrl = noteBaseUrl(computer);
    await daemon.start();
    const session = await computer.newSession({ agent: gemini.id });
    const context = (...args) => computer.pleat(["context", session, ...args]);
    await context("set", "steering", "on");
    // The turn stays open, as it is while an agent sends its requests.
    await model.reply([text("Working "), { gate: "never" }]);
    await computer.pleat(["send", session, "Go"]);
    await test.expect.poll(() => model.progress()).toEqual(["at_gate"]);
    await model.reply([text("Yes.")], { repeats: true });

    const { body: first } = (await model.requests())[0];
    const steps = STEPS_PER_MEGABYTE * megabytes;
    const contents = [...first.contents, ...Array.from({ length: steps }, (_, n) => step(n, longLog(n))).flat()];
    const encoded = () => Buffer.from(JSON.stringify({ ...first, contents }));
    const [gateway, size] = [baseUrl(), encoded().length];
    if (size < megabytes * 1e6) throw new Error(`the request has only ${size} bytes`);
    const measure = async (what) => {
      const times = await repeat(ROUNDS[megabytes], async () => {
        contents.push(...step(contents.length, "A short result."));
        const body = encoded();
        return [await timeToAnswer(model.url, body), await timeToAnswer(gateway, body)];
      });
      const beside = { floor: median(times.map(([straight]) => straight)), floorIs: "sent straight to the model" };
      report(what, median(times.map(([straight, through]) => through - straight)), { unit: "ms", budget: 5, ...beside });
    };
    await measure(`Added by the gateway to a ${megabytes} MB request, median`);
    await context("fold", ...Array.from({ length: steps / 2 }, (_, n) => `r:call-${n}`));
    await measure("  with half of its results folded");
  });
}
