/** Reads the JSON files and the tokenizer of a model, without the runtime that its weights need. */
import { readFile } from "node:fs/promises";
import { InputError, messageOf } from "../../core/errors.ts";
import type { ModelFiles } from "./hub.ts";
import { ChatTokenizer } from "./tokenizer.ts";

export type Json = Record<string, unknown>;

export async function readJson(path: string): Promise<Json> {
  try {
    return JSON.parse(await readFile(path, "utf8"));
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error)}`);
  }
}

export async function required(files: ModelFiles, name: string, file: string): Promise<string> {
  const path = await files.find(file);
  if (!path) throw new InputError(`The model "${name}" has no ${file}.`);
  return path;
}

export async function loadTokenizer(files: ModelFiles, name: string): Promise<ChatTokenizer> {
  const config = await readJson(await required(files, name, "tokenizer_config.json"));
  const templatePath =
    typeof config.chat_template === "string" ? null : await files.find("chat_template.jinja");
  const template = templatePath ? await readFile(templatePath, "utf8") : config.chat_template;
  if (typeof template !== "string") {
    throw new InputError(`The model "${name}" has no chat template. Choose its instruct or chat version.`);
  }
  const model = await readJson(await required(files, name, "config.json"));
  const generationPath = await files.find("generation_config.json");
  const generation = generationPath ? await readJson(generationPath) : {};
  const stopIds = [generation.eos_token_id ?? model.eos_token_id ?? []].flat() as number[];
  const tokenizer = await readJson(await required(files, name, "tokenizer.json"));
  return new ChatTokenizer({ tokenizer, config, template, stopIds });
}
