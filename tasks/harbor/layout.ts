/** What a task's image holds, where that can be had with no build: a stock base, variables and copied files. */
import { existsSync } from "node:fs";
import { cp, mkdir, readdir, stat } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import { readText } from "../../core/files.ts";
import type { HarborTask } from "./folder.ts";

const STOCK = /^(docker\.io\/)?(library\/)?(ubuntu|debian|python|node|bash|buildpack-deps)([:@]\S+)?$/;
const NO_EFFECT = ["LABEL", "MAINTAINER", "CMD", "EXPOSE"];
const PAIR = /([A-Za-z_]\w*)=(?:"([^"]*)"|'([^']*)'|([^\s"']*))(?:\s+|$)/g;
/** The sandbox takes these from this machine, or makes them anew for the tests. */
export const RESERVED =
  /^\/(usr(?!\/src(\/|$))|s?bin|lib(32|64|x32)?|etc|proc|dev|sys|tests|solution|logs)(\/|$)/;

export interface Layout {
  workdir: string;
  variables: Record<string, string>;
  copies: { from: string; to: string }[];
}

const needsDocker = (cause: string): Error => new Error(`it needs Docker, for ${cause.slice(0, 80)}`);

async function readDockerfile(context: string): Promise<Layout> {
  const layout: Layout = { workdir: "/", variables: {}, copies: [] };
  const text = (await readText(join(context, "Dockerfile")))
    .replace(/^\s*#.*\n?/gm, "")
    .replace(/\\[ \t]*\n/g, "");
  for (const [i, line] of (text.match(/\S.*/g) ?? []).entries()) {
    const [first, ...words] = line.trim().split(/\s+/);
    const [keyword, rest] = [first.toUpperCase(), line.slice(first.length).trim()];
    const isPlain = !/["'$*?[\\]|(^|\s)--/.test(rest);
    if (keyword === "WORKDIR" && isPlain) {
      layout.workdir = posix.resolve(layout.workdir, rest);
    } else if (keyword === "ENV" && !/[$\\]/.test(rest) && rest.replace(PAIR, "") === "") {
      for (const [, name, a, b, c] of rest.matchAll(PAIR)) layout.variables[name] = a ?? b ?? c;
    } else if (
      keyword === "COPY" &&
      isPlain &&
      words.length > 1 &&
      !existsSync(join(context, ".dockerignore"))
    ) {
      const target = words.pop() as string;
      const to = posix.resolve(layout.workdir, target) + (/(^\.|\/\.?)$/.test(target) ? "/" : "");
      // As in Docker, no source lies above the context.
      layout.copies.push(...words.map((word) => ({ from: join(context, posix.resolve("/", word)), to })));
    } else if (!NO_EFFECT.includes(keyword) && !(keyword === "FROM" && i === 0 && STOCK.test(words[0]))) {
      throw needsDocker(line);
    }
  }
  return layout;
}

export async function layoutOf({
  folder,
  config: { environment, agent, verifier },
}: HarborTask): Promise<Layout> {
  const { docker_image: image, workdir } = environment;
  const context = join(folder, "environment");
  const user = [agent.user, verifier.user].find((name) => !/^(undefined|root|0)$/.test(String(name)));
  if (user) throw needsDocker(`the user ${user}`);
  if (image && !STOCK.test(image)) throw needsDocker(`the image ${image}`);
  const layout = image ? { workdir: "/", variables: {}, copies: [] } : await readDockerfile(context);
  layout.workdir = posix.resolve(workdir ?? layout.workdir);
  if (existsSync(context)) {
    const entries = await readdir(context, { recursive: true, withFileTypes: true });
    const link = entries.find((entry) => entry.isSymbolicLink());
    if (link) throw needsDocker(`the symbolic link ${link.name}`);
    if (!existsSync(join(context, "Dockerfile"))) layout.copies = [{ from: context, to: layout.workdir }];
  }
  const targets = [layout.workdir];
  for (const { from, to } of layout.copies) {
    if (!existsSync(from)) throw new Error(`its Dockerfile copies ${basename(from)}, which is missing.`);
    const names = (await stat(from)).isDirectory() ? await readdir(from) : [""];
    targets.push(...names.map((name) => posix.join(to, name)));
  }
  const reserved = targets.find((path) => RESERVED.test(path));
  if (reserved) throw needsDocker(`files in ${reserved}`);
  return layout;
}

export async function unpack({ workdir, copies }: Layout, root: string): Promise<void> {
  for (const path of [
    workdir,
    "tmp",
    "var/tmp",
    "root",
    "home",
    "opt",
    "usr/src",
    "logs/agent",
    "logs/artifacts",
  ])
    await mkdir(join(root, path), { recursive: true });
  for (const { from, to } of copies) {
    const target = join(root, to);
    const isInto =
      (await stat(from)).isFile() &&
      (to.endsWith("/") || (await stat(target).catch(() => null))?.isDirectory());
    await cp(from, isInto ? join(target, basename(from)) : target, { recursive: true });
  }
}
