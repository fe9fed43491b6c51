// Usage: npm run bench -- [--no-memory] [--json FILE] [text in a case's name]...

import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { output } from '../scripts/run.js';
import cases from './cases/index.js';

const { values: flags, positionals: wanted } = parseArgs({
  allowPositionals: true,
  options: { 'no-memory': { type: 'boolean' }, json: { type: 'string' } },
});
const matching = (text) =>
  cases.some(({ name }) => name === text) ? (name) => name === text : (name) => name.includes(text);
const chosen = cases.filter(({ name }) => wanted.length === 0 || wanted.some((text) => matching(text)(name)));
if (chosen.length === 0) {
  console.error(`No case matches. The cases are:\n${cases.map(({ name }) => `  ${name}`).join('\n')}`);
  process.exit(2);
}

const duration = (milliseconds) =>
  milliseconds < 1 ? `${Math.round(milliseconds * 1000)} µs` : `${Number(milliseconds.toPrecision(3))} ms`;
const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);

const rows = [];
const allNotes = [];
for (const [position, { name, group, targets, mostMegabytes, hasNoMemory, env }] of chosen.entries()) {
  if (group !== chosen[position - 1]?.group) {
    console.log(`\n### ${group}\n`);
    printRow('case', 'ours', 'peer', 'theirs', 'ratio', 'target', 'peak MB, ours / theirs');
    printRow(...Array(7).fill('---'));
  }
  const measure = (...who) =>
    JSON.parse(output(process.execPath, ['bench/measure.js', name, ...who], { env: { ...process.env, ...env } }));
  const memory = (who) => (flags['no-memory'] || hasNoMemory ? null : measure(who));
  const { milliseconds, notes = [] } = measure();
  const ourMemory = memory('ours');
  for (const [peer, target] of Object.entries(targets)) {
    const ratio = milliseconds[peer] / milliseconds.ours;
    const isMissed = ratio < target || ourMemory > mostMegabytes;
    const verdict = target === null ? '' : `${target}x${isMissed ? ' **missed**' : ''}`;
    const megabytes = [ourMemory, memory(peer)].map((value) => value?.toFixed(0) ?? '–').join(' / ');
    printRow(
      name,
      duration(milliseconds.ours),
      peer,
      duration(milliseconds[peer]),
      `${ratio.toFixed(ratio < 10 ? 2 : 0)}x`,
      verdict,
      megabytes,
    );
    rows.push({ name, peer, ratio, target });
  }
  allNotes.push(...notes.map((note) => `- ${name}: ${note}`));
}
if (allNotes.length > 0) console.log(`\n${allNotes.join('\n')}`);
if (flags.json) fs.writeFileSync(flags.json, JSON.stringify(rows));
