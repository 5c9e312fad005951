/** The environment variables that a user's program is given. Any other could hold a key. */
import { z } from "zod";
import { InputError } from "./errors.ts";

export const VariableName = z
  .string()
  .regex(/^[A-Z_][A-Z0-9_]*$/, "give the name of an environment variable, in capitals, and not its value");

const BASIC = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ", "SystemRoot", "USERPROFILE"];
/** Where an interpreter finds its packages. */
const RUNTIME = ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NODE_PATH", "JAVA_HOME", "LD_LIBRARY_PATH"];

export function variablesOf(named: string[]): Record<string, string | undefined> {
  return Object.fromEntries([...BASIC, ...RUNTIME, ...named].map((name) => [name, process.env[name]]));
}

/** The values, among those of the named variables, that must not reach a file. */
export function keysAmong(named: string[]): string[] {
  return named
    .filter((name) => /KEY|TOKEN|SECRET|PASSWORD/.test(name))
    .flatMap((name) => process.env[name]?.trim() ?? []);
}

/** The values of the variables that the setting `key` names, all of which must be set. */
export function valuesOf(names: string[], key: string): string[] {
  return names.map((name) => {
    const value = process.env[name];
    if (value === undefined) throw new InputError(`${key}: the environment variable ${name} is not set.`);
    return value;
  });
}
