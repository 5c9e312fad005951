// A trainer command for tests. It logs its batch and writes one weight, or misbehaves as the fault file says.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";

const { COEVO_BATCH, COEVO_PARENT, COEVO_OUT } = process.env;
const [log, faultFile] = process.argv.slice(2);
const fault = existsSync(faultFile) ? readFileSync(faultFile, "utf8") : "";
const manifest = JSON.parse(readFileSync(`${COEVO_BATCH}/manifest.json`, "utf8"));
appendFileSync(log, `${JSON.stringify({ parent: COEVO_PARENT, ...manifest })}\n`);

console.log("warming up");
if (fault === "crash") throw new Error("out of memory");
if (fault === "hang") await new Promise((resolve) => setTimeout(resolve, 60_000));
if (fault !== "nothing") {
  const header = Buffer.from(JSON.stringify({ w: { dtype: "F32", shape: [1], data_offsets: [0, 4] } }));
  const weight = Float32Array.of(fault === "nan" ? Number.NaN : manifest.seed);
  const parts = [BigUint64Array.of(BigInt(header.length)).buffer, header, weight.buffer];
  writeFileSync(
    `${COEVO_OUT}/adapter_model.safetensors`,
    Buffer.concat(parts.map((part) => Buffer.from(part))),
  );
}
