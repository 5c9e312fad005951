/** Reads and writes the safetensors format: a length, a JSON header, then little-endian data. */
import { type FileHandle, open } from "node:fs/promises";
import { InputError, messageOf } from "../../core/errors.ts";

export interface Weight {
  data: Float32Array;
  shape: number[];
}

export type Weights = Map<string, Weight>;

interface Entry {
  dtype: string;
  shape: number[];
  data_offsets: [number, number];
}

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

function halfToFloat(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

function toFloats(name: string, dtype: string, bytes: ArrayBuffer): Float32Array {
  if (dtype === "F32") return new Float32Array(bytes);
  if (dtype !== "BF16" && dtype !== "F16") {
    throw new Error(`${name} is stored as ${dtype}; only F32, F16 and BF16 weights are supported`);
  }
  const halves = new Uint16Array(bytes);
  const floats = new Float32Array(halves.length);
  if (dtype === "BF16") {
    const bits = new Uint32Array(floats.buffer);
    for (let i = 0; i < halves.length; i++) bits[i] = halves[i] << 16;
  } else {
    const table = Float32Array.from({ length: 65536 }, (_, bits) => halfToFloat(bits));
    for (let i = 0; i < halves.length; i++) floats[i] = table[halves[i]];
  }
  return floats;
}

async function readBytes(file: FileHandle, position: number, length: number): Promise<ArrayBuffer> {
  const bytes = new Uint8Array(length);
  // One read takes less than 2 GiB.
  for (let done = 0; done < length; ) {
    const { bytesRead } = await file.read(bytes, done, Math.min(length - done, 2 ** 30), position + done);
    if (bytesRead === 0) throw new Error("the file is cut short");
    done += bytesRead;
  }
  return bytes.buffer;
}

/** One tensor at a time, so that a file may be larger than memory. */
export async function* eachWeight(path: string): AsyncGenerator<[string, Weight]> {
  const file = await open(path);
  try {
    const size = Number(new BigUint64Array(await readBytes(file, 0, 8))[0]);
    if (size > MAX_HEADER_BYTES) throw new Error("it is not a safetensors file");
    const { __metadata__, ...header } = JSON.parse(Buffer.from(await readBytes(file, 8, size)).toString());
    for (const [name, { dtype, shape, data_offsets: at }] of Object.entries<Entry>(header)) {
      const bytes = await readBytes(file, 8 + size + at[0], at[1] - at[0]);
      yield [name, { data: toFloats(name, dtype, bytes), shape }];
    }
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error)}`);
  } finally {
    await file.close();
  }
}

export async function readSafetensors(path: string): Promise<Weights> {
  const weights: Weights = new Map();
  for await (const entry of eachWeight(path)) weights.set(...entry);
  return weights;
}

export function encodeSafetensors(weights: Weights): Buffer {
  const header: Record<string, unknown> = { __metadata__: { format: "pt" } };
  const parts: Uint8Array[] = [];
  let end = 0;
  for (const [name, { data, shape }] of weights) {
    header[name] = { dtype: "F32", shape, data_offsets: [end, end + data.byteLength] } satisfies Entry;
    parts.push(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    end += data.byteLength;
  }
  const json = JSON.stringify(header);
  const padded = Buffer.from(json.padEnd(Math.ceil(json.length / 8) * 8));
  return Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(padded.length)).buffer), padded, ...parts]);
}
