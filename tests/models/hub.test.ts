import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { EmbeddedModel } from "../../models/embedded/embedded.ts";
import { scratch } from "../buffer/setup.ts";
import { tinyFiles } from "../support/tiny-model.ts";

const COMMIT = "a".repeat(40);

/** A hub on loopback with one model, `org/tiny`. */
async function startHub() {
  const files = new Map(Object.entries(tinyFiles()).map(([path, data]) => [path, Buffer.from(data)]));
  const listing = [...files].map(([path, data]) => {
    const oid = createHash("sha1").update(`blob ${data.length}\0`).update(data).digest("hex");
    return { type: "file", path, size: data.length, oid };
  });
  const seen = [];
  const server = createServer(({ url, headers }, response) => {
    seen.push({ url, token: headers.authorization });
    if (!url.includes("org/tiny")) response.writeHead(404).end("Not found");
    else if (url.includes("/resolve/")) response.end(files.get(url.split("/").at(-1)));
    else response.end(JSON.stringify(url.includes("/tree/") ? listing : { id: "org/tiny", sha: COMMIT }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const cache = scratch();
  const variables = {
    HF_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
    HF_HUB_CACHE: cache,
    HF_TOKEN: "hf_test",
    HF_HUB_OFFLINE: "",
  };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close();
  });
  return { files, seen, snapshot: `${cache}/models--org--tiny/snapshots/${COMMIT}` };
}

test("a model downloads once into the usual cache, with the token and with progress", async () => {
  const { seen, snapshot } = await startHub();
  const finished = [];
  await EmbeddedModel.load("org/tiny", {
    onDownload: (file, bytes, total) => bytes === total && finished.push(file),
  });
  expect(finished.toSorted()).toEqual(Object.keys(tinyFiles()).toSorted());
  expect(existsSync(`${snapshot}/model.safetensors`)).toBe(true);
  expect(new Set(seen.splice(0).map(({ token }) => token))).toEqual(new Set(["Bearer hf_test"]));
  await EmbeddedModel.load("org/tiny");
  expect(seen).toEqual([]);
});

test("a damaged download is not kept, and the next try mends it", async () => {
  const { files, snapshot } = await startHub();
  files.get("model.safetensors")[5000] ^= 1;
  await expect(EmbeddedModel.load("org/tiny")).rejects.toThrow(/model.safetensors: its checksum is wrong/);
  expect(existsSync(`${snapshot}/model.safetensors`)).toBe(false);
  files.get("model.safetensors")[5000] ^= 1;
  expect((await EmbeddedModel.load("org/tiny")).base.architecture.layers).toBe(3);
});

test("a wrong name and offline mode are explained", async () => {
  const { seen } = await startHub();
  await expect(EmbeddedModel.load("org/typo")).rejects.toThrow(
    /Cannot get the model "org\/typo".*Check the name/s,
  );
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  seen.length = 0;
  await expect(EmbeddedModel.load("org/tiny")).rejects.toThrow(/HF_HUB_OFFLINE is set/);
  expect(seen).toEqual([]);
});
