/** The harness's history: every candidate with its diff, its manifest, the gate's evidence and its verdict. */
import type { CandidateRecord } from "../../../core/types.ts";
import { readCandidates } from "../../../harness/aegis/history.ts";
import type { Manifest } from "../../../harness/aegis/manifest.ts";
import { readManifest } from "../../folder.ts";
import {
  badge,
  type Content,
  card,
  code,
  counted,
  empty,
  facts,
  type Html,
  html,
  note,
  short,
  signed,
  type Tone,
  whisker,
  whole,
  wholePercent,
} from "../html.ts";
import { type Context, offsetOf, type Page, pager } from "../page.ts";

const PER_PAGE = 90;
const DIFF_LINES = 80;
const REJECTED = { critic: "refused untried", screen: "failed the screen", gate: "not shipped" };
const VERDICTS: Record<string, Tone> = { effective: "good", "partly effective": "good", harmful: "bad" };
const LINES: [RegExp, string][] = [
  [/^(--- (a\/|\/dev\/null)|\+\+\+ (b\/|\/dev\/null)|@@ )/, "head"],
  [/^\+/, "add"],
  [/^-/, "del"],
];

function diffOf({ id, diff }: CandidateRecord, live: boolean): Content {
  if (!diff) return note("It made no change that could be read.");
  const lines = diff.trimEnd().split("\n");
  const shown = lines.slice(0, live ? 25 * DIFF_LINES : DIFF_LINES);
  const line = (text: string): Html => {
    const kind = LINES.find(([pattern]) => pattern.test(text))?.[1];
    return html`<span${kind && html` class="${kind}"`}>${short(text, live ? 5000 : 400)}\n</span>`;
  };
  return [
    html`<pre class="diff" tabindex="0">${shown.map(line)}</pre>`,
    lines.length > shown.length &&
      note([`${counted(lines.length - shown.length, "more line")}: `, code(`coevo harness diff ${id}`)]),
  ];
}

function manifestOf({ id, manifest, risk }: CandidateRecord, { link, live }: Context): Html {
  const {
    kind,
    rootCause,
    evidence = [],
    files = [],
    fixes = [],
    risks = [],
  }: Partial<Manifest> = JSON.parse(manifest) ?? {};
  const some = (names: string[]): Content =>
    names.length > 0 && [
      names.slice(0, 3).map((name, i) => [i > 0 && ", ", code(name)]),
      names.length > 3 &&
        (live
          ? html`<details data-key="${id} ${names[0]}"><summary>${whole(names.length - 3)} more</summary>${short(names.slice(3).join(", "), 20_000)}</details>`
          : ` and ${whole(names.length - 3)} more`),
    ];
  return facts({
    "Root cause": short(rootCause, 1000),
    Kind: kind && `${short(kind)}${risk ? `, ${risk} risk` : ""}`,
    Files: some(files),
    "Seen in":
      evidence.length > 0 &&
      evidence
        .slice(0, 3)
        .map(({ trajectory: id }) => [link({ page: "trajectory", id }, code(short(id, 9))), " "]),
    "Should fix": some(fixes),
    "Could break": some(risks),
  });
}

function evidenceOf(record: CandidateRecord, { link }: Context, rewards: Map<string, number>): Html {
  const pairs = (JSON.parse(record.pairIds ?? "[]") as string[][])
    .map(([ours, theirs]) => ({ ours, theirs, gain: (rewards.get(ours) ?? 0) - (rewards.get(theirs) ?? 0) }))
    .sort((a, b) => b.gain - a.gain);
  const [won, lost] = [pairs.filter(({ gain }) => gain > 0), pairs.filter(({ gain }) => gain < 0)];
  const open = (pair: (typeof pairs)[number] | undefined, text: string): Content =>
    pair && [
      link({ page: "trajectory", id: pair.theirs, beside: pair.ours }, `${text} (${signed(pair.gain)})`),
      " ",
    ];
  return facts({
    Decision: short(record.reason, 1000),
    Gain:
      record.effect !== null &&
      `${signed(record.effect)} reward, interval ${signed(record.effectLow)} to ${signed(record.effectHigh)}`,
    Pairs:
      pairs.length > 0 &&
      `${won.length} better, ${lost.length} worse, ${pairs.length - won.length - lost.length} the same`,
    "Side by side": won.length + lost.length > 0 && [
      open(won[0], "best pair"),
      open(lost.at(-1), "worst pair"),
    ],
    "Model calls":
      record.callsSpent + record.callsSaved > 0 &&
      `${whole(record.callsSpent)} spent, ${whole(record.callsSaved)} saved by replay`,
  });
}

function predictionOf(record: CandidateRecord): Content {
  if (!record.verdict)
    return note(
      record.shipped
        ? "The next train batch that it serves will tell."
        : "Only a shipped edit's prediction is checked.",
    );
  const share = (value: number | null | undefined, text: string): Content =>
    value != null && `${wholePercent(value)} ${text}`;
  return facts({
    Verdict: `${record.verdict}, on train tasks that ran before and after it`,
    "Fix precision": share(record.fixPrecision, "of the promised fixes came"),
    "Fix recall": share(record.fixRecall, "of the fixes were promised"),
    "Risk precision": share(record.regressionPrecision, "of the feared regressions came"),
    "Risk recall": share(record.regressionRecall, "of the regressions were feared"),
  });
}

export const lineage: Page = async (context) => {
  const { buffer, campaign, address, live } = context;
  const all = await readCandidates(buffer, "true");
  if (all.length === 0) return empty("No harness edit has been proposed in this folder.");
  const offset = offsetOf(address);
  const records = all.slice(offset, offset + PER_PAGE);
  const rows = await buffer.query<{ id: string; reward: number }>(
    "SELECT id, reward FROM trajectories WHERE id IN (SELECT unnest($ids))",
    { ids: records.flatMap(({ pairIds }) => JSON.parse(pairIds ?? "[]").flat()) },
  );
  const rewards = new Map(rows.map(({ id, reward }) => [id, reward]));
  const reach = Math.max(0.1, ...records.flatMap((r) => [-(r.effectLow ?? 0), r.effectHigh ?? 0]));
  const opened = records.find(({ shipped }) => shipped);

  function candidate(record: CandidateRecord): Html {
    const { id, edit, shipped, approval, stage, verdict, effect, effectLow, effectHigh } = record;
    const fate = shipped ? "✓ shipped" : approval ? `approval ${approval}` : REJECTED[stage];
    return html`<details class="candidate" data-key="${id}"${record === opened && html` open`}><summary>
<b>${short(edit, 80)}</b><span class="fate">${badge(fate, shipped ? "good" : "plain")}</span><span class="reason">${short(record.reason)}</span>${verdict && badge(`prediction: ${verdict}`, VERDICTS[verdict])}
<span class="gain">${effect !== null && [signed(effect), whisker(effect, effectLow ?? effect, effectHigh ?? effect, [-reach, reach], shipped ? "good" : "plain")]}</span></summary>
<div class="columns"><div><h3>Manifest</h3>${manifestOf(record, context)}<h3>Gate evidence</h3>${evidenceOf(record, context, rewards)}</div>
<div><h3>Diff of ${code(id)}</h3>${diffOf(record, live)}<h3>How the prediction turned out</h3>${predictionOf(record)}</div></div></details>`;
  }
  // A rollback has no candidate. It shows on the page that has the next candidate, or on the last.
  const [from, to] = [
    all[offset - 1]?.cycle ?? 0,
    offset + PER_PAGE < all.length ? records[PER_PAGE - 1].cycle : Number.POSITIVE_INFINITY,
  ];
  const rollbacks = (await buffer.records("cycles")).filter(
    ({ cycle, harnessNote }) => cycle > from && cycle <= to && harnessNote?.includes("rolled back"),
  );
  const cycles = [...new Set([...records, ...rollbacks].map(({ cycle }) => cycle))].sort((a, b) => a - b);
  function step(cycle: number): Html {
    const rollback = rollbacks.find((record) => record.cycle === cycle);
    const tried = records.filter((record) => record.cycle === cycle);
    const winner = tried.find(({ shipped }) => shipped);
    const change = winner
      ? [code(winner.parentVersion), " → ", code(winner.serves ?? winner.harnessVersion)]
      : ["kept ", code(rollback?.harnessVersion ?? tried[0].parentVersion)];
    return html`<li class="${winner && "shipped"}"><p><b>Cycle ${cycle}</b> ${change} ${rollback && [badge("↩ rollback", "bad"), " ", short(rollback.harnessNote, 200)]}</p>${tried.map(candidate)}</li>`;
  }
  const seed = (await readManifest(campaign.dir))?.fixed.harness;
  return card(
    `${all.filter(({ shipped }) => shipped).length} of ${counted(all.length, "candidate")} shipped`,
    "Each whisker is the gain in reward on validation tasks, with the gate's interval. The gate selects on it and stops early, so it is evidence and not a score.",
    html`<ol class="lineage">${seed !== undefined && html`<li class="shipped"><p><b>Seed</b> ${code(String(seed))}</p></li>`}${cycles.map(step)}</ol>`,
    pager(context, PER_PAGE, all.length),
  );
};
