/** An address to its page, with the header that leads to the others. The report and the viewer both call this. */
import { createHash } from "node:crypto";
import { raw } from "hono/html";
import { isRunning, readManifest } from "../folder.ts";
import { badge, type Content, type Html, html, short } from "./html.ts";
import { type Address, type Medium, NotFound, type Page } from "./page.ts";
import { comparison } from "./pages/comparison.ts";
import { cost } from "./pages/cost.ts";
import { curves } from "./pages/curves.ts";
import { failures } from "./pages/failures.ts";
import { lineage } from "./pages/lineage.ts";
import { overview } from "./pages/overview.ts";
import { tasks } from "./pages/tasks.ts";
import { training } from "./pages/training.ts";
import { trajectories } from "./pages/trajectories.ts";
import { trajectory } from "./pages/trajectory.ts";
import type { CampaignFolder, Site } from "./site.ts";
import { CSS } from "./style.ts";

/** A campaign's pages, in the order of their tabs. */
export const TABS: Record<string, Page> = { curves, lineage, tasks, failures, trajectories, training, cost };
const PAGES = new Map(Object.entries({ ...TABS, trajectory }));

const LOGO = html`<svg viewBox="0 0 24 24" aria-hidden="true"><path stroke="var(--c1)" d="M2 21c8 0 9-5 20-5"/><path stroke="var(--c0)" d="M2 21c10 0 9-17 20-18"/></svg>`;

const titled = (word: string): string => word[0].toUpperCase() + word.slice(1);

export async function homeOf({ folders, comparisons }: Site): Promise<Address> {
  if (folders.length > 1) return { page: "overview" };
  const [{ name, dir }] = folders;
  if (comparisons.length > 0) return { page: "comparison", in: name };
  return { page: (await readManifest(dir)) ? "curves" : "trajectories", in: name };
}

async function aboutOf({ dir }: CampaignFolder): Promise<Content> {
  const fixed = (await readManifest(dir))?.fixed;
  const about = fixed
    ? [fixed.mode, `seed ${fixed.seed}`, fixed["policy.model"]].filter(Boolean)
    : ["imports only"];
  return [html`<p>${short(about.join(" · "))}</p>`, isRunning(dir) && badge("running", "good")];
}

function frame(
  { site, href }: Medium,
  address: Address,
  heading: string,
  about: Content,
  tabs: [string, Address][],
  body: Content,
): Html {
  const current = address.page === "trajectory" ? "trajectories" : address.page;
  const tab = ([text, to]: [string, Address]): Html =>
    html`<a href="${href(to)}"${to.page === current && html` aria-current="page"`}>${text}</a>`;
  // The reader's pages are many, and leave the list of campaigns to the others.
  const picker =
    site.campaigns.length > 1 &&
    address.page !== "trajectory" &&
    html`<details class="picker" data-key="picker"><summary>${site.campaigns.length} campaigns</summary><ul class="card">${site.campaigns.map(
      ({ name }) =>
        html`<li><a href="${href({ page: PAGES.has(current ?? "") ? current : "curves", in: name })}">${short(name)}</a></li>`,
    )}</ul></details>`;
  return html`<header><div class="top"><span class="brand">${LOGO}coevo</span><h1>${short(heading)}</h1>${about}${picker}</div><nav aria-label="Pages">${tabs.map(tab)}</nav></header><main>${body}</main>`;
}

export async function renderPage(medium: Medium, address: Address): Promise<Html> {
  const { site, href } = medium;
  const tabs: [string, Address][] = site.folders.length > 1 ? [["Overview", { page: "overview" }]] : [];
  if (address.page === "overview")
    return frame(medium, address, `${site.folders.length} folders`, null, tabs, await overview(medium));

  const campaign = site.campaigns.find(({ name }) => name === address.in);
  const compared = campaign ? campaign.comparison : site.comparisons.find(({ name }) => name === address.in);
  if (compared) tabs.push(["Comparison", { page: "comparison", in: compared.name }]);
  if (compared && address.page === "comparison")
    return frame(medium, address, compared.name, null, tabs, await comparison(medium, compared));

  const page = PAGES.get(address.page ?? "");
  if (!campaign || !page) throw new NotFound("There is no such page.");
  for (const name of Object.keys(TABS)) tabs.push([titled(name), { page: name, in: campaign.name }]);
  const link = (to: Address, text: Content): Html =>
    html`<a href="${href({ ...to, in: campaign.name })}">${text}</a>`;
  const body = await page({ ...medium, address, campaign, buffer: await site.buffer(campaign), link });
  return frame(medium, address, campaign.name, await aboutOf(campaign), tabs, body);
}

export const sourceOf = (text: string): string =>
  `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** Nothing may load or run but the one style sheet. */
export const POLICY = `default-src 'none'; style-src ${sourceOf(CSS)}; img-src data:; base-uri 'none'`;

export function documentOf(title: string, policy: string, kind: "report" | "viewer", body: Content): string {
  return String(
    html`<!doctype html><html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${policy}"><meta name="viewport" content="width=device-width,initial-scale=1"><link rel="icon" href="data:,"><title>${short(title)} · coevo</title><style>${raw(CSS)}</style></head><body class="${kind}">${body}</body></html>\n`,
  );
}
