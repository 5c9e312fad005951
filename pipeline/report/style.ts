/** The pages' look. The series are Okabe and Ito's colours, and no meaning rests on colour alone. */

const SERIES = {
  light: ["#0072b2", "#d55e00", "#009e73", "#7b8491", "#b8609a", "#3aa0db", "#d99400", "#4b3f8f"],
  dark: ["#56b4e9", "#f5923e", "#2fc79b", "#98a2b0", "#dd93bf", "#b5e0f7", "#f0e442", "#a99bf0"],
};

export const COLOURS = SERIES.light.length;
export const colourOf = (index: number): string => `var(--c${index % COLOURS})`;

const variables = (colours: string[]): string => colours.map((colour, i) => `--c${i}:${colour}`).join(";");

/** What a chart needs, also when it stands alone. */
export const CHART_CSS = `
:root{--page:#f5f6f8;--card:#fff;--well:#f3f5f7;--line:#dfe3e8;--ink:#171c24;--soft:#586271;--good:#0065a0;--bad:#b04500;${variables(SERIES.light)}}
@media (prefers-color-scheme:dark){:root{--page:#0d1117;--card:#151b23;--well:#1d242e;--line:#2c3541;--ink:#e8edf3;--soft:#9ba6b4;--good:#6cc0ef;--bad:#f8a35c;${variables(SERIES.dark)}}}
:root{font-family:Inter,system-ui,-apple-system,"Segoe UI",Helvetica,Arial,sans-serif}
.chart{color:var(--soft);font-size:13px;font-variant-numeric:tabular-nums}
.chart text{white-space:pre}`;

const tint = (colour: string, share: number): string =>
  `color-mix(in srgb,var(--${colour}) ${share}%,transparent)`;

export const CSS = `${CHART_CSS}
:root{color-scheme:light dark;font-size:15px;line-height:1.5}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink)}
h1,h2,h3,p,dl,dd,ul,ol,pre{margin:0;padding:0}
ul,ol{list-style:none}
h1,h2,p,dd,li,summary b{overflow-wrap:anywhere}
h2{font-size:1.07rem;font-weight:650;letter-spacing:-.01em}
h3{margin:1.1rem 0 .4rem;color:var(--soft);font-size:.8rem;font-weight:600}
b{font-weight:620}
a[href]{color:var(--good);text-decoration:none}
a[href]:hover,p a[href],dd a[href]{text-decoration:underline;text-underline-offset:3px}
a:not([href]){color:var(--soft)}
:focus-visible{outline:2px solid var(--good);outline-offset:2px;border-radius:4px}
code,pre,samp{font:.86rem/1.5 ui-monospace,SFMono-Regular,Menlo,Consolas,"Liberation Mono",monospace}
h2 code{font-size:1rem}
pre{white-space:pre-wrap;overflow-wrap:anywhere}
code,samp,td,dd,b{unicode-bidi:isolate}
summary{cursor:pointer}
.report .page:not(:target){display:none}
.report:not(:has(.page:target)) .page:first-child{display:block}
.page:focus-visible{outline:0}

header{background:var(--card);border-bottom:1px solid var(--line)}
header>*,main,footer{max-width:1200px;margin:0 auto;padding:0 24px}
.top{display:flex;flex-wrap:wrap;align-items:center;gap:.3rem .7rem;padding-block:16px 6px;position:relative}
.brand{display:flex;align-items:center;gap:.45rem;font-size:1.2rem;font-weight:720;letter-spacing:-.03em}
.brand svg{width:24px;height:24px;fill:none;stroke-width:3.2;stroke-linecap:round}
h1{font-size:1.1rem;font-weight:560}
h1::before{content:"/"/"";margin-right:.7rem;color:var(--line)}
.top>p{color:var(--soft);font-size:.87rem}
.picker{margin-left:auto;font-size:.9rem;color:var(--soft)}
.picker ul{position:absolute;z-index:1;right:24px;max-width:calc(100% - 48px);max-height:70vh;overflow:auto;padding:.5rem}
.picker a{display:block;padding:.25rem .7rem}
nav{display:flex;flex-wrap:wrap;gap:0 1.5rem}
nav a[href],nav a{padding:.55rem 0;border-bottom:2px solid transparent;color:var(--soft);font-size:.95rem;font-weight:520}
nav a[href]:hover{color:var(--ink);text-decoration:none}
nav a[aria-current]{border-color:var(--good);color:var(--ink)}
main{display:grid;grid-template-columns:minmax(0,1fr);gap:16px;padding-block:20px}
footer{padding-bottom:28px}

.card{min-width:0;padding:18px 20px;background:var(--card);border:1px solid var(--line);border-radius:12px}
.about,.note,.empty{color:var(--soft);font-size:.87rem}
.about{margin:.1rem 0 .8rem}
.note{margin-top:.6rem}
.empty{padding:4rem 1rem;text-align:center;font-size:1rem}
.run{margin-right:.6rem;white-space:nowrap}
.pager{display:flex;gap:1rem}
.columns{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,420px),1fr));gap:16px}
.columns>*{min-width:0}
.thirds{grid-template-columns:repeat(auto-fill,minmax(min(100%,320px),1fr))}
.thirds .about{min-height:3em;margin-bottom:.2rem}
.tiles{display:grid;grid-template-columns:repeat(auto-fit,minmax(150px,1fr));gap:16px}
.tiles .card{padding:14px 18px}
.tiles dt,.tiles .detail{color:var(--soft);font-size:.84rem;font-weight:400;letter-spacing:0}
.tiles dd{font-size:1.85rem;font-weight:660;letter-spacing:-.025em;line-height:1.35}
.facts{display:grid;grid-template-columns:7em minmax(0,1fr);gap:.2rem .8rem;font-size:.9rem}
.facts dt{color:var(--soft)}
.facts a{margin-right:.5em}

.badge{display:inline-block;padding:.05rem .55rem;border-radius:1em;background:${tint("soft", 12)};color:var(--soft);font-size:.8rem;font-weight:560;letter-spacing:0;white-space:nowrap}
.badge.good{background:${tint("good", 11)}}.badge.bad{background:${tint("bad", 11)}}
.good{color:var(--good)}.bad{color:var(--bad)}.plain{color:var(--soft)}
${SERIES.light.map((_, i) => `.c${i}{color:var(--c${i})}`).join("")}
.swatch{display:inline-block;width:.72em;height:.72em;margin-right:.5em;border-radius:3px;background:currentColor}
.legend{display:flex;flex-wrap:wrap;gap:.2rem 1.2rem;margin:.6rem 0;color:var(--soft);font-size:.84rem}
.chart{display:block;width:100%;height:auto}
.chart.narrow{display:none}
.whisker{width:160px;height:20px;vertical-align:middle;fill:currentColor}
td .whisker{width:208px;height:26px;margin:-3px 0}
.differences a{margin-left:.7em}
.whisker path{stroke:currentColor;stroke-width:2.5;stroke-linecap:round}
.whisker .zero{stroke:${tint("soft", 40)};stroke-width:1}

.scroll{overflow-x:auto;margin-top:.5rem}
table{width:100%;border-collapse:collapse;font-size:.9rem;font-variant-numeric:tabular-nums}
th,td{padding:.45rem .7rem;text-align:left;border-top:1px solid var(--line)}
thead th{border:0;color:var(--soft);font-size:.8rem;font-weight:560;white-space:nowrap}
tr>:first-child{padding-left:0}tr>:last-child{padding-right:0}
td code,td b,.n{white-space:nowrap}
.n{text-align:right}
.examples table{table-layout:fixed;min-width:680px}.examples td{overflow-wrap:anywhere}.examples td code{white-space:normal}
.examples th:first-child{width:14%}
form{display:flex;flex-wrap:wrap;align-items:end;gap:.6rem;margin-bottom:.8rem}
label{display:grid;flex:1 1 110px;min-width:0;color:var(--soft);font-size:.8rem}
label:first-of-type{flex:3 1 200px}
input,select,button{width:100%;height:2.3rem;padding:0 .6rem;border:1px solid var(--line);border-radius:8px;background:var(--well);color:var(--ink);font:inherit;font-size:.9rem}
button{width:auto;padding:0 1.2rem;border:0;background:var(--good);color:var(--card);font-weight:600;cursor:pointer}

.lineage>li{position:relative;margin-left:6px;padding:0 0 1.1rem 22px;border-left:2px solid var(--line)}
.lineage>li:last-child{padding-bottom:0}
.lineage>li::before{content:"";position:absolute;left:-7px;top:5px;width:12px;height:12px;border:2px solid var(--soft);border-radius:50%;background:var(--card)}
.lineage>.shipped::before{border:0;border-radius:2px;background:var(--good);rotate:45deg}
.lineage>li>p{color:var(--soft)}.lineage>li>p b{margin-right:.5em;color:var(--ink)}
.candidate{margin-top:.4rem;border:1px solid var(--line);border-radius:8px}
.candidate>summary{display:flex;flex-wrap:wrap;align-items:center;gap:.2rem .7rem;padding:.4rem .8rem;font-size:.93rem}
.candidate>summary::before{content:"▸"/"";color:var(--soft)}
.candidate[open]>summary::before{rotate:90deg}
.candidate>summary b{min-width:9.5em}
.candidate[open]>summary{border-radius:7px 7px 0 0;background:var(--well)}
.candidate>.columns{gap:0 28px;padding:0 1rem 1rem}
.fate{min-width:8.5em}
.reason{flex:1 1 12em;min-width:0;overflow:hidden;color:var(--soft);font-size:.85rem;text-overflow:ellipsis;white-space:nowrap}
.gain{margin-left:auto;font-variant-numeric:tabular-nums}
.diff{max-height:19rem;overflow:auto;padding:.4rem 0;border-radius:6px;background:var(--well)}
.diff span{display:block;padding:0 .7rem}
.diff .head{color:var(--soft)}.diff .add{background:${tint("c0", 13)}}.diff .del{background:${tint("c1", 16)}}

.map{display:grid;grid-template-columns:auto minmax(0,1fr) auto auto;align-items:center;gap:3px .8rem;margin:.8rem 0 1.2rem;color:var(--soft);font-size:.82rem;font-variant-numeric:tabular-nums}
.map svg{width:100%;height:26px}
.map path{stroke:var(--cell);stroke-width:.8}
.fixed{--cell:var(--c0);--sign:var(--card)}.broke{--cell:var(--c1);--sign:var(--card)}
.pass{--cell:${tint("c0", 42)};--sign:var(--ink)}.fail{--cell:${tint("soft", 13)};--sign:var(--soft)}
.legend i:not(.swatch){display:inline-block;width:1.7em;margin-right:.4em;border-radius:4px;background:var(--cell);color:var(--sign);font-size:.75rem;font-style:normal;text-align:center}
.grid{border-collapse:separate;border-spacing:3px}
.grid th{padding:0;border:0;font-weight:400;white-space:nowrap}
.grid tbody th{width:100%;min-width:9em;max-width:0;overflow:hidden;text-overflow:ellipsis}
.grid th span{margin-left:.5em;color:var(--soft)}
.grid th{text-align:center}.grid th:last-child{padding-left:.7rem;text-align:left}
.grid td{min-width:42px;padding:0;border:0;border-radius:4px;background:var(--cell);color:var(--sign);font-size:.72rem;line-height:24px;text-align:center}
.grid td a,.grid td a[href]{display:block;color:inherit;text-decoration:none}
.grid th a:focus-visible{outline-offset:-2px}

.pair{row-gap:0}
.pair>.card{display:grid;grid-row:span 4;grid-template:subgrid/minmax(0,1fr);align-items:start}
.prompt{margin-top:.3rem;font:inherit;font-size:1.05rem}
.message{margin:.4rem 0;padding:.45rem .75rem .55rem;border-radius:8px;background:var(--well)}
.message>p{display:flex;justify-content:space-between;gap:1rem;color:var(--soft);font-size:.77rem;font-weight:620;white-space:nowrap}
.message>p span{min-width:0;font-weight:400;text-align:right;white-space:normal}
.tool pre{max-height:16rem;overflow:auto}
.message samp{font-size:.77rem}
.message.assistant,.message.tool{background:none;border:1px solid var(--line);border-left:3px solid var(--c0)}
.message.tool{margin-left:1.2rem;border-left-color:var(--c3)}
.message.error{border-left-color:var(--c1)}.message.error>p{color:var(--bad)}
.assistant pre{line-height:1.8}
.turn summary,.facts summary{color:var(--soft);font-size:.84rem}
mark{margin-right:1px;padding:.1em 0;border-radius:3px;background:${tint("c0", 20)};color:var(--ink)}
mark.unlikely{border-bottom:2px solid var(--c1);background:${tint("c1", 24)}}
.forced{color:var(--soft)}
.effects{display:flex;flex-wrap:wrap;gap:.3rem}
.effects li,.effect{padding:0 .5rem;border:1px dashed var(--c4);border-radius:6px;background:${tint("c4", 9)};color:var(--ink);font-size:.77rem}
.cut{display:block;margin:.3rem 0;color:var(--soft);font-style:italic}

@media (max-width:700px){
header>*,main,footer{padding-inline:12px}
nav{gap:0 1rem}
.card{padding:14px}
.tiles,main{gap:10px}
.chart.wide{display:none}.chart.narrow{display:block}
.lineage>li{padding-left:14px}
.facts{grid-template-columns:6em minmax(0,1fr)}
.pair>.card{display:block;margin-bottom:10px}
.tiles .card{padding:10px 12px}.tiles dd{font-size:1.35rem}
td{white-space:nowrap}.examples td{white-space:normal}
.grid td{min-width:28px}
}`;
