// Draws the report. Text from the data enters the page only as text nodes.
//
// A *stage* is the input or a pass. An *origin* is the "line:column" in the source that an op comes
// from. A *row* pairs a line before the current pass with a line after it.
"use strict";

const ROW_HEIGHT = 18; // As in the style sheet.
const CONTEXT_ROWS = 3;
const LONGEST_LINE = 2000;
const MOST_COPIES_SHOWN = 4;
const MOST_LOOPS_OPEN = 30;
const LOOPS_AT_ONCE = 100;

const byId = (id) => document.getElementById(id);
const { file, texts, origins, stages, loops } = JSON.parse(byId("data").textContent);
const panes = { before: byId("before"), after: byId("after") };
const view = { stage: 0, rows: [], followed: null, cursor: -1 };

// A pass that changed nothing has the text of the stage before it.
stages.forEach((stage, position) => {
  stage.lines ??= stages[position - 1].lines;
  stage.indents ??= stages[position - 1].indents;
  stage.changes ??= [];
});

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function item(onClick, ...children) {
  const button = element("button", "item", ...children);
  button.addEventListener("click", onClick);
  return button;
}

const placeOf = (remark) => (remark.origin ? `line ${parseInt(remark.origin)}` : "a new op");
const stageOf = (side) => stages[side === "before" ? Math.max(view.stage - 1, 0) : view.stage];
const lineOf = (row, side) => stageOf(side).lines[row[side]];

function pairLines(stage) {
  const rows = [];
  let before = 0;
  let after = 0;
  const pairUpTo = (end) => {
    while (after < end) rows.push({ before: before++, after: after++ });
  };
  for (const [, beforeEnd, afterStart, afterEnd] of stage.changes) {
    pairUpTo(afterStart);
    while (before < beforeEnd || after < afterEnd) {
      const row = { isChanged: true };
      if (before < beforeEnd) row.before = before++;
      if (after < afterEnd) row.after = after++;
      rows.push(row);
    }
  }
  pairUpTo(stage.lines.length);
  return rows;
}

function isFollowed(row, side) {
  return view.followed !== null && origins[lineOf(row, side)] === view.followed;
}

// Replaces each run of rows that is far from any change, and from the followed op, with one row.
function fold(rows) {
  const matters = (row) => row.isChanged || isFollowed(row, "after");
  const folded = [];
  rows.forEach((row, position) => {
    const near = rows.slice(Math.max(position - CONTEXT_ROWS, 0), position + CONTEXT_ROWS + 1);
    if (near.some(matters)) folded.push(row);
    else if (folded.at(-1)?.hidden) folded.at(-1).hidden++;
    else folded.push({ hidden: 1 });
  });
  return folded;
}

function drawRow(row, side) {
  if (row[side] === undefined) {
    return element("div", "row gap", row.hidden ? `        ⋯ ${row.hidden} unchanged` : "");
  }
  const line = lineOf(row, side);
  const text = texts[line].length > LONGEST_LINE ? texts[line].slice(0, LONGEST_LINE) + "…" : texts[line];
  const [, results, name, rest] = text.match(/^(%[^=]*= )?([\w."]*)(.*)$/s);
  const mark = !row.isChanged ? " " : side === "before" ? "−" : "+";
  const node = element(
    "div",
    "row",
    element("span", "number", `${row[side] + 1}${mark}`),
    " ".repeat(stageOf(side).indents[row[side]]) + (results ?? ""),
    element("span", "op", name),
    rest,
  );
  node.classList.toggle("changed", row.isChanged === true);
  node.classList.toggle("followed", isFollowed(row, side));
  if (origins[line]) node.dataset.origin = origins[line];
  return node;
}

// Draws the rows that are in view.
function draw() {
  const first = Math.floor(panes.after.scrollTop / ROW_HEIGHT);
  const shown = view.rows.slice(first, first + Math.ceil(panes.after.clientHeight / ROW_HEIGHT) + 1);
  for (const [side, pane] of Object.entries(panes)) {
    pane.firstChild.style.paddingTop = `${first * ROW_HEIGHT}px`;
    pane.firstChild.replaceChildren(...shown.map((row) => drawRow(row, side)));
  }
}

function goToRow(position) {
  view.cursor = position;
  for (const pane of Object.values(panes)) pane.scrollTop = (position - 2 * CONTEXT_ROWS) * ROW_HEIGHT;
  draw();
}

// Goes to the nearest row in `direction` that passes `test`, around the end if need be.
function seek(direction, test) {
  const count = view.rows.length;
  for (let distance = 1; distance <= count; distance++) {
    const position = (view.cursor + direction * distance + 2 * count) % count;
    if (test(view.rows[position], position)) return goToRow(position);
  }
}

const startsChange = (row, position) => row.isChanged && !view.rows[position - 1]?.isChanged;

function showStage(position) {
  const stage = stages[position];
  if (!stage) return;
  view.stage = position;
  view.rows = pairLines(stage);
  if (byId("fold").checked && position > 0) view.rows = fold(view.rows);
  const isIdle = position > 0 && stage.changes.length === 0;
  byId("title").textContent = stage.name + (isIdle ? " changed nothing" : "");
  [...byId("passes").children].forEach((button, own) => button.setAttribute("aria-current", own === position));
  panes.before.hidden = position === 0;
  for (const pane of Object.values(panes)) pane.firstChild.style.height = `${view.rows.length * ROW_HEIGHT}px`;

  const targets = [(row) => isFollowed(row, "after"), (row) => isFollowed(row, "before"), startsChange];
  goToRow(targets.map((test) => view.rows.findIndex(test)).find((found) => found >= 0) ?? -1);
}

// Lists the stages in which the ops from `origin` changed, moved or got a remark.
function trailOf(origin) {
  const entries = [];
  let earlier = "[]";
  stages.forEach((stage, position) => {
    const copies = [];
    stage.lines.forEach((line, row) => {
      if (origins[line] === origin) copies.push({ text: texts[line], indent: stage.indents[row] });
    });
    const own = stage.remarks.filter((remark) => remark.origin === origin);
    const remarks = new Map(own.map((remark) => [remark.message, remark.verdict]));
    const now = JSON.stringify(copies);
    if (now === earlier && remarks.size === 0) return;

    const details = element("span", "");
    if (now !== earlier) {
      details.append(...copies.slice(0, MOST_COPIES_SHOWN).map((copy) => element("code", "", copy.text)));
      if (copies.length > MOST_COPIES_SHOWN) details.append(element("small", "", `${copies.length} ops in all`));
      if (copies.length === 0) details.append(element("div", "", "gone"));
    }
    for (const [message, verdict] of remarks) details.append(element("div", verdict, message));
    entries.push(item(() => showStage(position), element("span", "", stage.name), details));
    earlier = now;
  });
  return entries;
}

function follow(origin) {
  view.followed = origin;
  byId("trail").hidden = origin === null;
  if (origin !== null) {
    const heading = item(() => follow(null), element("b", "", `The op at ${origin}`), element("small", "", "Close (Esc)"));
    byId("trail").replaceChildren(heading, ...trailOf(origin));
  }
  draw();
}

// Follows the op of `remark`, and shows the pass that made the remark, if there is one.
function showRemark(remark) {
  follow(remark.origin);
  const isSame = (other) => other.origin === remark.origin && other.message === remark.message;
  const made = stages.findIndex((stage) => stage.remarks.some(isSame));
  const named = stages.findIndex((stage) => stage.name === remark.pass && stage.changes.length > 0);
  showStage([made, named].find((position) => position >= 0) ?? view.stage);
}

function listPasses() {
  const slowest = stages.reduce((most, stage) => Math.max(most, stage.seconds ?? 0), 0);
  stages.forEach((stage, position) => {
    const growth = position > 0 ? stage.ops - stages[position - 1].ops : 0;
    const facts = [`${stage.ops} ops` + (growth === 0 ? "" : ` (${growth > 0 ? "+" : "−"}${Math.abs(growth)})`)];
    if (position > 0) facts.push(`${(stage.seconds * 1000).toFixed(2)} ms`);
    const bar = element("span", "bar");
    bar.style.width = `${(100 * stage.seconds) / slowest || 0}%`;
    const button = item(() => showStage(position), stage.name, element("small", "", facts.join(" · ")), bar);
    button.classList.toggle("idle", position > 0 && stage.changes.length === 0);
    byId("passes").append(button);
  });
}

function drawFinding(finding) {
  return item(
    () => showRemark(finding),
    element("span", finding.verdict, `${finding.verdict === "done" ? "✓" : "✗"} ${placeOf(finding)}: ${finding.message}`),
    ...finding.labels.map((label) => element("small", "", `${placeOf(label)}: ${label.message}`)),
    element("small", "", finding.help ? `help: ${finding.help}` : ""),
  );
}

function listLoops(first) {
  const end = first + LOOPS_AT_ONCE;
  for (const loop of loops.slice(first, end)) {
    const name = element("b", "", loop.loop);
    const place = ` ${placeOf(loop)}` + (loop.function === null ? "" : ` in @${loop.function}`);
    const summary = element("summary", "", name, place, element("small", "", loop.message));
    const node = element("details", "", summary);
    node.style.marginLeft = `${Math.min(loop.depth, 8) * 12}px`;
    const fill = () => node.replaceChildren(summary, ...loop.findings.map(drawFinding));
    summary.addEventListener("click", () => {
      fill();
      showRemark(loop);
    });
    if (loops.length <= MOST_LOOPS_OPEN) {
      fill();
      node.open = true;
    }
    byId("loops").append(node);
  }
  if (end < loops.length) {
    const more = item(() => {
      more.remove();
      listLoops(end);
    }, `Show more (${loops.length - end} left)`);
    byId("loops").append(more);
  }
  if (loops.length === 0) byId("loops").append(element("p", "hint", "There are none."));
}

function listen() {
  for (const [pane, other] of [[panes.before, panes.after], [panes.after, panes.before]]) {
    pane.addEventListener("scroll", () => {
      if (!other.hidden && other.scrollTop !== pane.scrollTop) other.scrollTop = pane.scrollTop;
      draw();
    });
    pane.addEventListener("click", (event) => {
      const origin = event.target.closest(".row")?.dataset.origin;
      if (origin && getSelection().isCollapsed) follow(origin);
    });
  }
  const keys = {
    j: () => showStage(view.stage + 1),
    k: () => showStage(view.stage - 1),
    n: () => seek(1, startsChange),
    p: () => seek(-1, startsChange),
    Escape: () => follow(null),
  };
  addEventListener("keydown", (event) => {
    const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
    if (isPlain && event.target !== byId("search")) keys[event.key]?.();
  });
  addEventListener("resize", draw);
  byId("next").addEventListener("click", keys.n);
  byId("previous").addEventListener("click", keys.p);
  byId("fold").addEventListener("change", () => showStage(view.stage));
  byId("search").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    const has = (row, side) => texts[lineOf(row, side)]?.includes(event.target.value);
    seek(event.shiftKey ? -1 : 1, (row) => has(row, "before") || has(row, "after"));
  });
}

document.title = `${file} · hir-opt`;
byId("file").textContent = file;
listPasses();
listLoops(0);
listen();
showStage(Math.max(stages.findIndex((stage) => stage.changes.length > 0), 0));
