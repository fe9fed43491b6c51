// Measures one case in a process of its own: the times of all contenders, or the memory of the one named.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import cases from './cases/index.js';

const SECONDS = Number(process.env.BENCH_SECONDS ?? 2);

const [name, contender] = process.argv.slice(2);
const definition = cases.find((candidate) => candidate.name === name);
const job = await definition.setUp();
const contenders = ['ours', ...Object.keys(definition.targets)];

async function timed(who) {
  await job.before?.(who);
  const start = performance.now();
  const result = await job[who]();
  return { milliseconds: definition.timesItself ? result : performance.now() - start, result };
}

async function times() {
  const comparable = async (who) => job.comparable((await timed(who)).result, who);
  const expected = await comparable('ours');
  assert.ok(expected?.length !== 0, 'there is nothing to compare');
  for (const peer of contenders.slice(1)) assert.deepEqual(await comparable(peer), expected, `${peer} disagrees`);

  const samples = Object.fromEntries(contenders.map((who) => [who, []]));
  const [warm, end] = [0.25, 1.25].map((share) => performance.now() + share * SECONDS * 1000);
  for (let round = 0; performance.now() < end || samples.ours.length < (definition.leastRounds ?? 7); round++) {
    const isWarm = performance.now() > warm;
    for (const who of round % 2 ? contenders : contenders.toReversed()) {
      const { milliseconds } = await timed(who);
      if (isWarm) samples[who].push(milliseconds);
    }
  }
  const median = (values) => values.sort((one, other) => one - other)[values.length >> 1];
  return { milliseconds: Object.fromEntries(contenders.map((who) => [who, median(samples[who])])), notes: job.notes };
}

/** How far one call raises the peak resident size. Only Linux lets the peak be reset. */
async function memory() {
  if (process.platform !== 'linux') return null;
  const kilobytes = (field) =>
    Number(new RegExp(`${field}:\\s*(\\d+)`).exec(fs.readFileSync('/proc/self/status', 'utf8'))[1]);
  await job.before?.(contender);
  fs.writeFileSync('/proc/self/clear_refs', '5');
  const resident = kilobytes('VmRSS');
  await job[contender]();
  return Math.max(0, kilobytes('VmHWM') - resident) / 1024;
}

console.log(JSON.stringify(await (contender ? memory() : times())));
await job.tearDown?.();
// Some peers keep threads running.
process.exit();
