import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { z } from "zod";
import type { Runtime } from "./embedded/settings.ts";
import type { Endpoint } from "./http/settings.ts";
import type { Model } from "./model.ts";

/** As in a config's `policy`. `adapter` is a folder from a campaign's `models/`. */
export type ModelSettings =
  z.input<typeof Endpoint> | ({ provider: "embedded"; model: string; adapter?: string } & Partial<Runtime>);

export async function loadModel(settings: ModelSettings): Promise<Model> {
  if (settings.provider !== "embedded") return (await import("./http/connect.ts")).connect(settings);
  const { model, adapter, device, backend } = settings;
  const { EmbeddedModel } = await import("./embedded/embedded.ts");
  const { readAdapter } = await import("./embedded/adapter.ts");
  const loaded = await EmbeddedModel.load(existsSync(model) ? resolve(model) : model, { device, backend });
  return loaded.serve(
    adapter ?? "base",
    adapter ? await readAdapter(adapter, loaded.base.architecture) : null,
  );
}
