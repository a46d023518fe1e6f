// Stand-ins for Ollama, LM Studio and vLLM. Each lists models as its original does, and the scripted model replies.

import { once } from "node:events";
import { createServer, request as send } from "node:http";

import { API_KEY } from "./model.js";
import { freePort } from "./processes.js";

const LISTS = {
  ollama: {
    "/api/tags": { models: [{ name: "qwen3-coder:30b" }, { name: "tiny:1b" }, { name: "nomic-embed-text:latest" }] },
    "/api/ps": {
      models: [
        { name: "qwen3-coder:30b", context_length: 131_072 },
        { name: "tiny:1b", context_length: 4096 },
      ],
    },
  },
  lmstudio: {
    "/api/v1/models": {
      models: [
        { type: "llm", key: "openai/gpt-oss-20b", loaded_instances: [] },
        { type: "embedding", key: "vectors", loaded_instances: [] },
      ],
    },
  },
  vllm: { "/v1/models": { data: [{ id: "zai-org/GLM-4.7", owned_by: "vllm", max_model_len: 200_000 }] } },
};

export class ModelServer {
  /** The headers of each request that an agent made for a reply. */
  prompted = [];
  /** The body of each, as it came. */
  bodies = [];
  #server;

  /** With a `key`, it refuses any request that does not bear it. */
  static async start(kind, model, key) {
    const standIn = new ModelServer();
    standIn.#server = createServer((request, response) => {
      const { method, url, headers } = request;
      if (key && headers.authorization !== `Bearer ${key}`) return response.writeHead(401).end();
      if (method === "POST") return standIn.#forward(request, response, model);
      const list = LISTS[kind][url];
      return list ? response.end(JSON.stringify(list)) : response.writeHead(404).end();
    });
    await standIn.listen(await freePort());
    return standIn;
  }

  async listen(port = this.port) {
    await once(this.#server.listen(port, "127.0.0.1"), "listening");
    Object.assign(this, { port, url: `http://127.0.0.1:${port}` });
  }

  async stop() {
    this.#server.closeAllConnections();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #forward(request, response, model) {
    this.prompted.push(request.headers);
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk)).on("end", () => this.bodies.push(Buffer.concat(chunks).toString()));
    const headers = { ...request.headers, authorization: `Bearer ${API_KEY}`, "x-api-key": API_KEY };
    const onward = send(model.url + request.url, { method: "POST", headers }, (reply) => {
      reply.on("error", () => response.destroy()).pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  }
}
