import { readdirSync, statSync } from "node:fs";
import { request } from "node:http";
import { parseHTML } from "linkedom";
import { expect, onTestFinished, test } from "vitest";
import { InputError } from "../../core/errors.ts";
import { runFolder } from "../../pipeline/compare/layout.ts";
import { TABS } from "../../pipeline/report/render.ts";
import { startViewer } from "../../pipeline/report/view.ts";
import { openBuffer, scratch } from "../buffer/setup.ts";
import { addCycle, HOSTILE, SHOWN, writeCampaign, writeComparison } from "./world.ts";

async function view(dir) {
  const { url, close } = await startViewer(dir, { port: 0 });
  onTestFinished(close);
  async function page(address = {}) {
    const { document } = parseHTML(await (await fetch(`${url}?${new URLSearchParams(address)}`)).text());
    expect(document.querySelectorAll(".pwn, img, [onfocus]")).toHaveLength(0);
    return (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
  }
  const status = (path, options = {}) =>
    new Promise((resolve) =>
      request(url, { path, ...options }, (reply) => resolve(reply.resume().statusCode)).end(),
    );
  return { url, page, status };
}

const filesOf = (dir) =>
  readdirSync(dir, { recursive: true }).map((name) => [name, statSync(`${dir}/${name}`).mtimeMs]);

test("the viewer answers only GET, only under a local name, and changes no file", async () => {
  const dir = await writeCampaign(scratch(), { cycles: 1 });
  const before = filesOf(dir);
  const { url, status, page } = await view(dir);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  for (const name of Object.keys(TABS))
    expect((await page({ page: name }))("[aria-current]")[0].toLowerCase()).toBe(name);
  for (const method of ["POST", "PUT", "DELETE", "OPTIONS"]) expect(await status("/", { method })).toBe(405);
  for (const host of ["rebound.example", "localhost.example:80", "127.0.0.1.example"])
    expect(await status("/revision", { headers: { host } })).toBe(403);
  expect(await status("/", { headers: { host: "localhost:9000" } })).toBe(200);
  for (const path of [
    "/campaign.json",
    "/?in=..",
    "/?page=constructor",
    "/?page=comparison",
    "/?page=trajectory&id=none",
  ])
    expect([path, await status(path)]).toEqual([path, 404]);
  const { headers } = await fetch(url);
  expect(headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors 'none'$/);
  expect(headers.get("content-security-policy")).not.toContain("unsafe");
  expect(filesOf(dir)).toEqual(before);
  await expect(startViewer(dir, { port: Number(new URL(url).port) })).rejects.toThrow(InputError);
});

test("filters and addresses stay text, and the pages of a list hold every row", async () => {
  const { page } = await view(await writeCampaign(scratch()));
  const found = async (filters) => (await page({ page: "trajectories", ...filters }))("h2")[0];
  expect(await found({})).toBe("68 trajectories");
  expect(await found({ split: "test", cycle: "2", outcome: "solved" })).toBe("5 trajectories found");
  expect(await found({ task: `test-0${HOSTILE}`, text: "ONERROR" })).toBe("3 trajectories found");
  expect(await found({ task: "' OR true --", cycle: HOSTILE, from: "-1; DROP" })).toBe(
    "0 trajectories found",
  );
  expect((await page({ page: "trajectories", from: "40" }))("tbody tr")).toHaveLength(28);
  expect((await page({ page: "trajectory", id: HOSTILE }))("main")[0]).toContain(SHOWN);
  expect((await page({ page: "lineage", from: "999" }))("details.candidate")).toEqual([]);
});

test("the viewer follows a comparison as it grows", async () => {
  const dir = await writeComparison(scratch(), { "co-evolve": null }, { text: "plain" });
  const { page, url } = await view(dir);
  const revision = async () => (await fetch(`${url}revision`)).text();
  expect((await page())(".empty")).toEqual(["No arm has a test score yet."]);
  const run = await writeCampaign(runFolder(dir, "co-evolve", 0), { cycles: 0 });
  const score = async () => (await page({ page: "curves", in: "co-evolve/seed-0" }))(".tiles dd")[0];
  expect(await score()).toBe("0.0%");
  const before = await revision();
  expect(await revision()).toBe(before);
  await addCycle(await openBuffer(run), 1);
  expect(await revision()).not.toBe(before);
  expect(await score()).toBe("25.0%");
  expect((await page())(".wide text")).toContain("25.0%");
});
