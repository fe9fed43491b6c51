import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { inChild } from './support/child.js';
import { committed } from './support/git.js';
import { linuxOnly, opened, plant, renamableSandbox as sandbox, temporaryFolder } from './support/sandbox.js';

const asRoot = { skip: linuxOnly.skip || process.getuid() !== 0 };
const filler = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`d${at % 20}/f${at}`, `text ${at} `.repeat(500)]));
const count = async (box, pattern) => (await box.ok('grep_files', { pattern })).totalMatches;

/** Only a file that is at rest gets a filter. */
async function indexed(t, box, options, workspaceOptions) {
  await sleep(50);
  return (await opened(t, box.root, workspaceOptions)).index(options);
}

/** The bytes that this process reads during `work`. */
async function bytesRead(work) {
  const total = () => Number(/rchar: (\d+)/.exec(fs.readFileSync('/proc/self/io', 'utf8'))[1]);
  const before = total();
  await work();
  return total() - before;
}

function watches() {
  const infos = fs.readdirSync('/proc/self/fdinfo').filter((fd) => fs.existsSync(`/proc/self/fdinfo/${fd}`));
  return infos.flatMap((fd) => fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8').match(/^inotify wd/gm) ?? []).length;
}

test('a live search reads only what may match, under the scope and rules of its own call', linuxOnly, async (t) => {
  const box = sandbox(t, {
    ...filler(200),
    'd1/hit': 'needle',
    'd2/key.pem': 'needle',
    '.gitignore': 'out',
    'out/a/b': '',
  });
  const progress = [];
  const index = await indexed(t, box, { onProgress: ({ files }) => progress.push(files) });
  assert.deepEqual([index.files, index.degraded, progress.at(-1), watches()], [203, null, 203, 21]);
  assert.ok((await bytesRead(async () => assert.equal(await count(box, 'needle'), 2))) < 20_000);
  assert.equal(await count(await box.withRules(), 'needle'), 1);
  await box.with({ allowedDirectories: [box.path('d1')] }).fails('grep_files', { pattern: 'needle' }, 'outside_scope');

  plant(box.root, { '.gitignore': 'd1*' });
  assert.deepEqual([await count(box, 'needle'), watches()], [1, 12]);
  await index.close();
  assert.equal(watches(), 0);
  await assert.rejects(index.status(), { reason: 'closed' });
});

test('a write that has returned shows in the very next call', linuxOnly, async (t) => {
  const box = sandbox(t, filler(40));
  committed(box.root);
  await indexed(t, box);
  for (let round = 0; round < 200; round++) {
    fs.writeFileSync(box.path(`d${round % 20}/f${round % 40}`), `mark${round};`);
    const [matches, { totalCount }] = await Promise.all([count(box, `mark${round};`), box.ok('git_status', {})]);
    assert.deepEqual([matches, totalCount], [1, Math.min(round + 1, 40)]);
  }
});

test('changes that overflow the queue of events are seen', linuxOnly, async (t) => {
  const box = sandbox(t, { ...filler(40), one: '', two: '' });
  await indexed(t, box);
  const most = Number(fs.readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
  for (let event = 0; event <= most; event++) fs.utimesSync(box.path(event % 2 ? 'one' : 'two'), 1, 1);
  fs.rmSync(box.path('d1'), { recursive: true });
  fs.renameSync(box.path('d2'), box.path('moved'));
  plant(box.root, { 'd1/new': 'needle', 'd3/f3': 'needle' });
  assert.equal(await count(box, 'needle'), 2);
  plant(box.root, { 'd1/newer': 'needle', 'moved/f2': 'needle' });
  assert.equal(await count(box, 'needle'), 4);
});

test('a mount that appears or goes is seen', asRoot, async (t) => {
  const box = sandbox(t, { 'd/f': 'under', 'e/g': 'under', '../over/f': 'needle' });
  await indexed(t, box);
  for (const [source, target] of [
    ['over', 'd'],
    ['over/f', 'e/g'],
  ]) {
    execFileSync('mount', ['--bind', join(box.base, source), box.path(target)]);
    try {
      assert.equal(await count(box, 'under'), 1);
      plant(box.base, { 'over/f': `through ${target}` });
      assert.equal(await count(box, `through ${target}`), 1);
    } finally {
      execFileSync('umount', ['--lazy', box.path(target)]);
    }
    assert.equal(await count(box, 'under'), 2);
  }
});

test('a folder that takes the place of the root is not answered from the index', linuxOnly, async (t) => {
  const box = sandbox(t, { 'd/f': 'old' });
  await indexed(t, box);
  fs.renameSync(box.root, join(box.base, 'away'));
  plant(box.root, { 'd/f': 'needle' });
  assert.equal(await count(box, 'needle'), 1);
});

test('past its memory cap, an index says so and stays right', linuxOnly, async (t) => {
  const box = sandbox(t, { ...filler(200), 'd9/hit': 'needle' });
  const index = await indexed(t, box, { maxMemoryBytes: 10_000 });
  assert.equal(index.degraded, 'memory_limit');
  assert.ok(index.memoryBytes < 20_000, `${index.memoryBytes}`);
  plant(box.root, { 'd19/f19': 'needle' });
  assert.equal(await count(box, 'needle'), 2);
});

test('out of watches, an index says so and stays right, and it lets the process end', asRoot, (t) => {
  const box = sandbox(t, filler(40));
  const outcome = inChild(
    box.context,
    `const index = await (await api.openWorkspace(context.cwd)).index();
    for (let at = 0; at < 20; at++) fs.writeFileSync(context.cwd + '/d' + at + '/new', 'needle');
    report([index.degraded, (await call('grep_files', { pattern: 'needle' })).data.totalMatches]);`,
    { shell: `set -- unshare -Ur sh -c 'echo 5 > /proc/sys/user/max_inotify_watches; exec "$@"' sh "$@"` },
  );
  assert.deepEqual(outcome, ['watch_limit', 20]);
});

test('a saved index spares the reading, and a damaged or other one is discarded', linuxOnly, async (t) => {
  const [box, stateRoot] = [sandbox(t, filler(200)), temporaryFolder(t)];
  const readByOpening = () => bytesRead(async () => (await indexed(t, box, {}, { stateRoot })).close());
  assert.ok((await readByOpening()) > 700_000);
  assert.ok((await readByOpening()) < 100_000);
  const file = join(stateRoot, 'indexes', fs.readdirSync(join(stateRoot, 'indexes'))[0]);
  const bytes = fs.readFileSync(file);
  for (const damaged of [
    bytes.map((byte, at) => (at === 60 ? ~byte : byte)),
    bytes.subarray(0, 999),
    bytes.map((byte, at) => byte - (at === 7)),
  ]) {
    fs.writeFileSync(file, damaged);
    assert.ok((await readByOpening()) > 700_000);
  }
  const { mtime } = fs.statSync(box.path('d1/f1'));
  plant(box.root, { 'd1/f1': 'needle '.repeat(500) });
  fs.utimesSync(box.path('d1/f1'), mtime, mtime);
  await indexed(t, box, {}, { stateRoot });
  assert.equal(await count(box, 'needle'), 1);
});

test('indexing can be aborted', async (t) => {
  const [workspace, controller] = [await opened(t, sandbox(t, filler(400)).root), new AbortController()];
  const indexing = workspace.index({ signal: controller.signal });
  controller.abort();
  await assert.rejects(indexing, { reason: 'aborted' });
});

test('counting may stop early, and the page stays the same', async (t) => {
  const box = sandbox(t, filler(600));
  for (const [name, input] of [
    ['grep_files', { pattern: 'text', limit: 5, offset: 3 }],
    ['grep_files', { pattern: 'text', limit: 5, mode: 'files' }],
    ['glob_files', { pattern: '**', limit: 5 }],
  ]) {
    const [whole, early] = [await box.ok(name, input), await box.with({ maxCountedMatches: 50 }).ok(name, input)];
    const totals = { totalMatches: 0, totalFiles: 0 };
    assert.deepEqual({ ...early, ...totals }, { ...whole, ...totals, totalIsLowerBound: true });
    assert.ok(early.totalMatches >= 50 && early.totalMatches < whole.totalMatches);
    assert.deepEqual(await box.with({ maxCountedMatches: 601 }).ok(name, input), whole);
  }
});

test('a write through a link that is already gone is seen', linuxOnly, async (t) => {
  const box = sandbox(t, { 'a/f': 'text', 'b/g': '' });
  await indexed(t, box);
  fs.linkSync(box.path('a/f'), box.path('b/link'));
  const descriptor = fs.openSync(box.path('b/link'), 'a');
  fs.unlinkSync(box.path('b/link'));
  assert.equal(await count(box, 'needle'), 0);
  fs.writeSync(descriptor, 'needle');
  assert.equal(await count(box, 'needle'), 1);
  fs.closeSync(descriptor);
});

for (const [where, name] of [
  ['under an ignored name', 'link.o'],
  ['in a new folder', 'new/link'],
]) {
  test(`a write through a short-lived link ${where} is found in the background`, linuxOnly, async (t) => {
    const box = sandbox(t, { '.gitignore': '*.o', 'a/f': 'text' });
    await new Promise((resolve) => setTimeout(resolve, 50));
    await indexed(t, box);
    if (name.includes('/')) fs.mkdirSync(box.path('new'));
    fs.linkSync(box.path('a/f'), box.path(name));
    fs.appendFileSync(box.path(name), 'needle');
    fs.rmSync(box.path(name.split('/')[0]), { recursive: true });
    for (const end = Date.now() + 20_000; (await count(box, 'needle')) === 0; ) assert.ok(Date.now() < end);
  });
}

test('a listing that stops counting has the same entries', async (t) => {
  const names = Array.from({ length: 900 }, (_, at) => `${at % 3}/${at % 7}/${at % 11}/f${at}`);
  const box = sandbox(t, Object.fromEntries(names.map((name) => [name, ''])));
  for (const [pattern, stops] of [
    [undefined, true],
    ['f89?', false],
  ]) {
    const list = (more) =>
      box.with({ maxResponseBytes: 2000, ...more }).ok('list_directory', { path: '.', recursive: true, pattern });
    const [whole, early] = [await list(), await list({ maxCountedMatches: 30 })];
    assert.deepEqual([early.entries, early.totalCount < whole.totalCount], [whole.entries, stops]);
    assert.ok(early.totalCount >= 30 && early.totalCount > early.entries.length);
  }
});

test(
  'a live search reads no file for three letters, or for words in another case, that it lacks',
  linuxOnly,
  async (t) => {
    const box = sandbox(t, { ...filler(200), 'd1/hit': 'ends in G2x', 'd2/hit': 'TEXT 7' });
    await indexed(t, box);
    for (const pattern of ['G2x', 'TEXT'])
      assert.ok((await bytesRead(async () => assert.equal(await count(box, pattern), 1))) < 200_000, pattern);
    assert.equal(await count(box, '(?i)g2X'), 1);
  },
);
