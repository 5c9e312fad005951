/** The first groups of the campaign's last update, trained again from the same adapter by coevo and by its peers. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { InputError } from "../../dist/core/errors.js";
import { type Group, readGroups } from "../../dist/grpo/groups.js";
import { rowsOf } from "../../dist/grpo/rows.js";
import { train } from "../../dist/grpo/trainer.js";
import { stepsOf } from "../../dist/grpo/update.js";
import { type Adapter, readAdapter } from "../../dist/models/embedded/adapter.js";
import { EmbeddedModel } from "../../dist/models/embedded/embedded.js";
import { type Bench, note, python, type Row, rowOf, type Timing, timed } from "./measure.ts";

interface Batch {
  /** The folder of the adapter that it starts from. */
  parent: string;
  cycle: number;
  groups: Group[];
  /** A few episodes of another group, which are trained on first and not timed. */
  warmUp: Group[];
}

type Update = Timing & { loss: number; lossTokens: number; adapter: Adapter };

/** The least cosine between two trainers' changes to the adapter. AdamW scales rounding errors up to full steps. */
const AGREEMENT = { fp32: 0.98, bf16: 0.6 };

async function batchOf({ buffer, dir }: Bench, count: number): Promise<Batch> {
  const [last] = await buffer.query<{ cycle: number; parent: string }>(
    "SELECT cycle, parent_version AS parent FROM updates WHERE parent_version <> 'base' ORDER BY cycle DESC LIMIT 1",
  );
  assert(last, `${dir} has no update that starts from an adapter.`);
  const groups = await readGroups(buffer, count + 1);
  const warmUp = groups.splice(-1).map(({ id, episodes }) => ({ id, episodes: episodes.slice(0, 4) }));
  return { parent: join(dir, "models", last.parent), cycle: last.cycle, warmUp, groups };
}

function rowsIn({ model }: Bench, groups: Group[]) {
  return groups
    .flatMap(({ episodes }) => episodes)
    .flatMap((episode) => rowsOf(episode, { compile: (constraint) => model.tokenizer.compile(constraint) }));
}

/** Gives each row a first token of its own, and changes nothing else. */
function unshare(bench: Bench, groups: Group[]): void {
  const lengths = () => rowsIn(bench, groups).map(({ ids }) => ids.length);
  const before = lengths();
  let token = 1000;
  for (const { trajectory } of groups.flatMap(({ episodes }) => episodes)) {
    let said: number[] = [];
    for (const turn of trajectory.turns) {
      const prompt = [...(turn.promptIds ?? [])];
      if (said.length === 0 || said.some((id, at) => id !== prompt[at])) token++;
      said = [...prompt, ...(turn.completionIds ?? [])];
      turn.promptIds &&= turn.promptIds.with(0, token);
    }
  }
  assert.deepEqual(lengths(), before);
  assert.equal(new Set(rowsIn(bench, groups).map(({ ids }) => ids[0])).size, before.length);
}

async function ownUpdate(bench: Bench, batch: Batch, name = "coevo", model = bench.model): Promise<Update> {
  async function run(groups: Group[]): Promise<Update> {
    const adapter = await readAdapter(batch.parent, model.base.architecture);
    const settings = { ...bench.config.train, seed: 0, cycle: batch.cycle };
    const { result, ...timing } = await timed(name, () =>
      train(model, { version: "bench", adapter, optimizer: new Map() }, groups, settings, () => {}),
    );
    return { ...timing, loss: result.loss as number, lossTokens: result.lossTokens, adapter };
  }
  await run(batch.warmUp);
  const update = await run(batch.groups);
  note(update, `loss ${update.loss.toFixed(5)} on ${update.lossTokens} tokens`);
  return update;
}

/** Throws unless `other` has made the same update as `own`. */
async function expectSame({ model }: Bench, batch: Batch, own: Update, other: Update, least: number) {
  const start = await readAdapter(batch.parent, model.base.architecture);
  const [a, b] = [own, other].map(({ adapter }) =>
    [...start.weights].flatMap(([name, { data }]) =>
      Array.from(adapter.weights.get(name)?.data ?? [], (weight, i) => weight - data[i]),
    ),
  );
  const dot = (x: number[], y: number[]): number => x.reduce((sum, value, i) => sum + value * y[i], 0);
  const cosine = dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
  note(other, `loss ${other.loss.toFixed(5)} on ${other.lossTokens} tokens, cosine ${cosine.toFixed(4)}`);
  assert(other.lossTokens === own.lossTokens && cosine >= least, `${other.name} made another update.`);
}

async function compare(bench: Bench, batch: Batch, work: string, peer: "TRL" | "PyTorch") {
  const { config, model, scratch } = bench;
  const stepsIn = (groups: Group[]) =>
    stepsOf(groups, config.train, 0).map((step) =>
      rowsIn(bench, step).map(({ ids, mask, logprobs, temperature, allowed, episode }) => ({
        input_ids: [...ids],
        loss_mask: [...mask],
        logprobs: [...logprobs],
        temperature,
        constrained_positions: [...allowed.keys()],
        allowed_ids: [...allowed.values()],
        advantage: episode.advantage,
        trajectory_id: episode.trajectory.id,
      })),
    );
  const steps = stepsIn(batch.groups);
  const tokens = steps.flat().reduce((sum, row) => sum + row.input_ids.length, 0);
  const title = `${work}: ${steps.flat().length} rows, ${tokens} tokens`;
  console.error(title);
  const own = await ownUpdate(bench, batch);
  const job = { peer, model: model.name, parent: batch.parent, settings: config.train, out: scratch, steps };
  type Report = Omit<Update, "adapter"> & { dtype: keyof typeof AGREEMENT };
  const reports = bench.peers
    ? await python<Report[]>(bench, "update_peer.py", { ...job, warmUp: stepsIn(batch.warmUp) })
    : [];
  for (const report of reports) {
    const adapter = await readAdapter(join(scratch, report.dtype), model.base.architecture);
    await expectSame(bench, batch, own, { ...report, adapter }, AGREEMENT[report.dtype]);
  }
  return { title, own, reports };
}

export async function updateRows(bench: Bench, groups: number): Promise<Row[]> {
  const { title, own, reports } = await compare(bench, await batchOf(bench, groups), "GRPO update", "TRL");
  return [rowOf(title, own, reports, 4)];
}

export async function unsharedRows(bench: Bench, groups: number): Promise<Row[]> {
  const batch = await batchOf(bench, groups);
  unshare(bench, [...batch.groups, ...batch.warmUp]);
  const { title, own, reports } = await compare(bench, batch, "no shared prefixes", "PyTorch");
  if (reports.length === 0) return [rowOf(title, own, [])];
  return reports.map((report) => rowOf(title, own, [report], report.dtype === "fp32" ? 2 : undefined));
}

export async function gpuRows(bench: Bench, groups: number): Promise<Row[]> {
  const [work, peer] = ["GRPO update, device: gpu", "coevo on the CPU"];
  console.error(work);
  const model = await EmbeddedModel.load(bench.model.name, { device: "gpu" }).catch((error: Error) => error);
  if (model instanceof InputError) {
    console.error(`  ${model.message}`);
    return [[work, peer, "", "", "", "5x", "not measured: no GPU"]];
  }
  if (model instanceof Error) throw model;
  const batch = await batchOf(bench, groups);
  const [cpu, gpu] = [await ownUpdate(bench, batch, peer), await ownUpdate(bench, batch, "GPU", model)];
  await expectSame(bench, batch, cpu, gpu, AGREEMENT.fp32);
  return [rowOf(work, gpu, [cpu], 5)];
}
