// Usage: npm run soak -- [CALLS]
// Makes a million mixed calls, 64 at a time, with random aborts, a live index and checkpoints. One other process makes
// such calls in the same tree and store, and one writes there without this package.
// Then does the same in worker threads that are terminated mid-call. It reads /proc, so it needs Linux.

import assert from 'node:assert/strict';
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { createMakaioIgnoreProvider, filesystemToolset, openWorkspace } from '@makaio/tools-filesystem';
import { committed } from '../__test__/support/git.js';
import { pngOf } from '../__test__/support/images.js';
import { random } from '../__test__/support/random.js';
import { plant } from '../__test__/support/sandbox.js';
import { temporaryFolder } from './consumer.js';

const LANES = 64;
const LANES_OF_OTHER_PROCESS = 8;
const LEDGERS = 8;
const WORKERS = 4;
/** The engine keeps up to four idle slots of its state folder, each with two files open. */
const IDLE_HANDLES = 8;
const WHOLE = ['a', 'b'].map((letter) => `${letter}\n`.repeat(letter === 'a' ? 20_000 : 30_000));
/** What a call may meet because of the others. */
const EXPECTED =
  /^(aborted|not_found|not_a_directory|already_exists|content_changed|no_match|partly_deleted|not_empty)$/;

const OUTSIDE_WRITER = `
  const fs = require('node:fs');
  setInterval(() => {
    const [one, two] = [0, 0].map(() => 'shared/' + Math.floor(Math.random() * 20));
    try {
      fs.writeFileSync(one, 'needle ' + Math.random() + '\\n');
      if (Math.random() < 0.3) fs.renameSync(one, two);
    } catch {}
  }, 1);`;

/** Its width is fixed, so that no change moves another lane's line. */
const ledgerLine = (lane, count) => `<${lane}:${String(count).padStart(9, '0')}>`;

/** Each lane owns one line of a ledger and counts it up, so a lost update makes its next edit miss. */
async function runLane(workspace, lane, shared) {
  const { cwd } = workspace.context;
  const dice = random(lane + Date.now());
  const provider = createMakaioIgnoreProvider();
  const call = async (name, input) => {
    const controller = new AbortController();
    const rules = await provider(cwd, [cwd]);
    const fileAccessRules = dice.chance(0.1) ? { ...rules, isDenied: (path) => rules.isDenied(path) } : rules;
    const pending = filesystemToolset.tools[name].execute(input, {
      cwd,
      signal: controller.signal,
      constraints: { fileAccessRules },
    });
    if (dice.chance(0.05)) dice.pick([queueMicrotask, setImmediate, setTimeout])(() => controller.abort());
    const result = await pending;
    assert.ok(result.success || EXPECTED.test(result.error.details.reason), `${name}: ${result.error?.message}`);
    Atomics.add(shared, 0, 1);
    return result;
  };
  const ledger = `ledger${lane % LEDGERS}`;
  const line = (count) => ledgerLine(lane, count);
  // A read is kept apart only from the writes of its own process.
  const whole = lane < LANES ? 'whole' : 'whole-beside';
  let count = Number(
    new RegExp(`<${lane}:(\\d+)>`).exec(
      (await filesystemToolset.tools.read_file.execute({ path: ledger }, { cwd })).data.content,
    )[1],
  );
  const countUp = (result) => {
    assert.ok(result.success || result.error.code === 'ABORTED', `an update was lost: ${result.error?.message}`);
    count += result.success;
  };
  const contested = () => `shared/${dice.below(20)}`;
  const often = [
    async () =>
      countUp(await call('edit_file', { path: ledger, old_string: line(count), new_string: line(count + 1) })),
    async () =>
      countUp(
        await call('apply_patch', {
          patch: `*** Begin Patch\n*** Update File: ${ledger}\n-${line(count)}\n+${line(count + 1)}\n*** End Patch`,
        }),
      ),
    () => call('write_file', { path: whole, content: dice.pick(WHOLE) }),
    async () =>
      assert.ok(
        [undefined, ...WHOLE].includes((await call('read_file', { path: whole })).data?.content),
        'a read saw half of a write',
      ),
    () => call('read_page', { path: contested() }),
    () => call('read_image', { path: 'image.png' }),
    () => call('write_file', { path: contested(), content: 'needle\n', append: dice.chance(0.5) }),
    () => call('write_file', { path: `own/${lane}/a/f`, content: '', createDirectories: true }),
    () => call('move_file', { source: contested(), destination: contested() }),
    () => call('delete_file', { path: contested() }),
  ];
  const turn = async () => {
    const [path, content] = [`turns/${lane}`, `turn ${dice.below(1e9)}\n`];
    await workspace.write(path, content);
    const { id } = await workspace.checkpoint();
    await workspace.write(path, 'changed\n');
    assert.match((await workspace.changes(id, { paths: [path] })).patch, /\+changed/);
    const { redo } = await workspace.restore(id, { paths: [path] });
    assert.equal((await workspace.capture(path)).content, content, 'a restore gave other content');
    await Promise.all([id, redo].map((made) => workspace.forget(made)));
  };
  const seldom = [
    () => dice.chance(0.05) && turn(),
    async () => {
      const input = { path: ledger, pattern: line(count), replacement: line(count + 1), expected_count: 1 };
      countUp(await call('replace_in_files', input));
    },
    () => call('replace_in_files', { path: 'shared', pattern: 'needle', replacement: 'needle.', dry_run: true }),
    () => call('delete_path', { path: `own/${lane}`, recursive: true }),
    () => call('list_directory', { path: '.', recursive: true }),
    () => call('glob_files', { pattern: '**/*' }),
    () => call('grep_files', { pattern: 'needle', context: 1 }),
    () => call('find_files', { query: 'shared 1' }),
    () => call('git_status', {}),
    () => call('git_diff', { path: 'shared' }),
  ];
  while (Atomics.load(shared, 0) < shared[1]) await dice.pick(dice.chance(0.1) ? seldom : often)();
}

const open = (cwd) => openWorkspace(cwd, { stateRoot: join(cwd, '../state') });

const runLanes = (workspace, count, laneOf, shared) =>
  Promise.all(Array.from({ length: count }, (_, row) => runLane(workspace, laneOf(row), shared)));

function usage() {
  const count = (folder) => fs.readdirSync(`/proc/self/${folder}`).length;
  return { megabytes: Math.round(process.memoryUsage.rss() / 2 ** 20), handles: count('fd'), threads: count('task') };
}

/** Runs `work` in ten rounds, and compares the process at rest after the third and the last. */
async function phase(name, calls, work) {
  const shared = new Int32Array(new SharedArrayBuffer(8));
  let lastSeen = -1;
  const watchdog = setInterval(() => {
    assert.notEqual(shared[0], lastSeen, 'no call has finished for a minute');
    lastSeen = shared[0];
  }, 60_000);
  const samples = [];
  for (let round = 1; round <= 10; round++) {
    shared[1] = (calls * round) / 10;
    await work(shared);
    // An idle thread of the pool ends after two seconds.
    await sleep(2500);
    samples.push(usage());
    console.log(name, shared[0], samples.at(-1));
  }
  clearInterval(watchdog);
  const [early, late] = [samples[2], samples.at(-1)];
  assert.ok(
    late.megabytes < early.megabytes * 1.3 + 30 &&
      late.handles <= early.handles + IDLE_HANDLES &&
      late.threads <= early.threads + 4,
    'the process grew',
  );
}

async function main() {
  const calls = Number(process.argv[2] ?? 1e6);
  const cwd = join(temporaryFolder(), 'tree');
  const ledgers = Array.from({ length: LEDGERS }, (_, ledger) => [
    `ledger${ledger}`,
    Array.from(
      { length: (LANES + LANES_OF_OTHER_PROCESS) / LEDGERS },
      (_, row) => `${ledgerLine(row * LEDGERS + ledger, 0)}\n`,
    ).join(''),
  ]);
  plant(cwd, {
    ...Object.fromEntries(ledgers),
    whole: WHOLE[0],
    'whole-beside': WHOLE[0],
    'image.png': pngOf(50, 50),
    'shared/0': '',
    '.makaioignore': '*.key',
  });
  plant(join(cwd, 'tree'), random(1).tree(200));
  committed(cwd);
  const writer = spawn(process.execPath, ['-e', OUTSIDE_WRITER], { cwd });
  const other = fork(fileURLToPath(import.meta.url), ['--beside', cwd]);
  other.on('exit', () => assert.ok(other.killed, 'the other process ended'));
  const stopOthers = () => [writer, other].map((child) => child.kill());
  process.prependListener('exit', stopOthers);
  const workspace = await open(cwd);
  await workspace.index();

  await phase('main thread', calls, (shared) => runLanes(workspace, LANES, (row) => row, shared));
  let terminated = 0;
  const keepTerminating = async (shared, index) => {
    while (shared[0] < shared[1]) {
      const worker = new Worker(new URL(import.meta.url), { workerData: { cwd, index, shared } });
      const exited = once(worker, 'exit');
      // Node itself leaks the files of the modules that a terminated worker was loading.
      await once(worker, 'message');
      await Promise.race([exited, sleep(500 + Math.random() * 1500)]);
      await worker.terminate();
      await exited;
      terminated++;
    }
  };
  await phase('workers', calls, (shared) =>
    Promise.all(Array.from({ length: WORKERS }, (_, index) => keepTerminating(shared, index))),
  );
  stopOthers();
  await once(other, 'exit');
  // This first repairs what the other process was in the middle of.
  await workspace.write('last', '');
  assert.ok(WHOLE.includes(fs.readFileSync(join(cwd, 'whole'), 'utf8')), 'a write was left half done');
  console.log(`No crash, hang, lost update or growth. ${terminated} workers were terminated.`);
}

if (process.argv[2] === '--beside') {
  await runLanes(
    await open(process.argv[3]),
    LANES_OF_OTHER_PROCESS,
    (row) => LANES + row,
    Int32Array.of(0, 2 ** 31 - 1),
  );
} else if (isMainThread) await main();
else {
  const { cwd, index, shared } = workerData;
  parentPort.postMessage('loaded');
  const workspace = await open(cwd);
  const watch = await workspace.watch('shared', { recursive: true });
  await workspace.index();
  await Promise.race([
    runLanes(workspace, LANES / WORKERS, (row) => row * WORKERS + index, shared),
    (async () => {
      for await (const _ of watch);
    })(),
  ]);
  await watch.close();
}
