import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { inChild } from './support/child.js';
import { FOLDER, link, linuxOnly, opened, plant, renamableSandbox, sandbox, unixOnly } from './support/sandbox.js';

const options = { timeout: 60_000 };
let sentinels = 0;

/** Every path reported up to a file that is written last, which proves that nothing else is on its way. */
async function reported(watch, root, folder = '') {
  const sentinel = `${folder}sentinel${sentinels++}`;
  fs.mkdirSync(join(root, sentinel));
  const seen = new Set();
  while (!seen.has(sentinel)) {
    const { value } = await watch.next();
    assert.deepEqual([value.kind, value.rescan], ['changed', false]);
    for (const path of value.paths) seen.add(path);
  }
  return [...seen].filter((path) => !path.includes('sentinel')).sort();
}

const RESOURCES = `
  const resources = () => {
    const handles = fs.readdirSync('/proc/self/fd');
    const info = handles.map((fd) => { try { return fs.readFileSync('/proc/self/fdinfo/' + fd, 'utf8'); } catch { return ''; } });
    return { handles: handles.length, watches: info.join('').split('inotify wd').length - 1 };
  };
  const watchThreads = () => fs.readdirSync('/proc/self/task').filter((task) => {
    try { return /notify|wait/.test(fs.readFileSync('/proc/self/task/' + task + '/comm', 'utf8')); } catch { return false; }
  }).length;`;

test('changes are seen, also in a folder made a moment ago and after a save by rename', options, async (t) => {
  const box = sandbox(t);
  const watch = await (await opened(t, box.root)).watch('', { recursive: true });
  plant(box.root, { 'a/b/c/f': '1' });
  assert.deepEqual(await reported(watch, box.root), ['a', 'a/b', 'a/b/c', 'a/b/c/f']);
  for (const content of ['2', '3']) {
    plant(box.root, { 'a/b/c/draft': content });
    fs.renameSync(box.path('a/b/c/draft'), box.path('a/b/c/f'));
    assert.ok((await reported(watch, box.root)).includes('a/b/c/f'));
  }
  fs.renameSync(box.path('a'), box.path('z'));
  assert.ok((await reported(watch, box.root)).includes('z/b/c/f'));
  const skip = 'WINECONFIGDIR' in process.env && "Wine reports a folder's old name, also to Node's own fs.watch";
  await t.test('and in a folder that was renamed', { skip }, async () => {
    plant(box.root, { 'z/b/g': '' });
    assert.ok((await reported(watch, box.root)).includes('z/b/g'));
  });
});

test('reading, git traffic, ignored folders, links and private paths cause no events', {
  ...options,
  ...linuxOnly,
}, async (t) => {
  const box = sandbox(t, {
    '.gitignore': 'node_modules',
    'node_modules/x': '',
    '.git/HEAD': '',
    'src/f': 'text',
    state: FOLDER,
    out: link('../outside'),
  });
  const workspace = await opened(t, box.root, { stateRoot: box.path('state') });
  const [deep, flat] = [await workspace.watch('', { recursive: true }), await workspace.watch('src')];
  await box.ok('grep_files', { pattern: 'text' });
  await workspace.capture('src/f');
  plant(box.root, { 'node_modules/y': '', '.git/index': '', 'state/s': '', 'out/o': '', 'src/node_modules/z': '' });
  assert.deepEqual(await reported(deep, box.root), ['src/node_modules']);
  assert.deepEqual(await reported(flat, box.root, 'src/'), ['src/node_modules']);

  plant(box.root, { '.gitignore': '' });
  assert.deepEqual(await reported(deep, box.root), ['.gitignore']);
  plant(box.root, { 'node_modules/y': 'now watched' });
  assert.deepEqual(await reported(deep, box.root), ['node_modules/y']);
});

test('a watch ends when its folder, or one above it, goes', { ...options, ...unixOnly }, async (t) => {
  for (const change of [
    (box) => fs.rmdirSync(box.path('a/b')),
    (box) => fs.renameSync(box.path('a'), box.path('z')),
    (box) => fs.renameSync(box.root, `${box.root}2`),
    (box) => [fs.rmdirSync(box.path('a/b')), fs.mkdirSync(box.path('a/b'))],
  ]) {
    const box = renamableSandbox(t, { 'a/b': FOLDER });
    const watch = await (await opened(t, box.root)).watch('a/b');
    change(box);
    const events = [];
    for await (const event of watch) events.push(event);
    assert.deepEqual(events.at(-1), { kind: 'unavailable', reason: 'directory_changed' });
  }
});

test('every way of ending a watch releases it, and the process exits', linuxOnly, (t) => {
  const folders = Array.from({ length: 500 }, (_, index) => [`node_modules/${index}`, FOLDER]);
  const box = sandbox(t, { '.gitignore': 'node_modules', 'src/f': '', ...Object.fromEntries(folders) });
  const outcome = inChild(
    box.context,
    `${RESOURCES}
    const workspace = await api.openWorkspace(context.cwd);
    const before = resources();
    let [mostWatches, leaks] = [0, 0];
    for (let round = 0; round < 1000; round++) {
      const controller = new AbortController();
      const watch = await workspace.watch('', { recursive: true, signal: controller.signal });
      mostWatches = Math.max(mostWatches, resources().watches);
      const loop = (async () => { for await (const _ of watch) break; })();
      if (round % 3 === 0) await watch.close();
      else if (round % 3 === 1) controller.abort();
      else fs.writeFileSync(context.cwd + '/src/f', '');
      await loop;
      leaks += JSON.stringify(resources()) !== JSON.stringify(before);
    }
    (await workspace.watch()).next();
    await workspace.close();
    await new Promise((resolve) => setTimeout(resolve, 500));
    report({ mostWatches, leaks, left: resources().watches, threads: watchThreads() });`,
  );
  assert.deepEqual(outcome, { mostWatches: 3, leaks: 0, left: 0, threads: 0 });
});

test('a burst with a stalled consumer takes no memory, and ends in a rescan', linuxOnly, (t) => {
  const box = sandbox(t);
  const { event, megabytes, later } = inChild(
    box.context,
    `
    const watch = await (await api.openWorkspace(context.cwd)).watch('', { recursive: true });
    const burst = (from, to) => { for (let n = from; n < to; n++) fs.renameSync(context.cwd + '/' + n, context.cwd + '/' + (n + 1)); };
    fs.mkdirSync(context.cwd + '/0');
    burst(0, 30_000);
    const before = process.memoryUsage.rss();
    burst(30_000, 130_000);
    const megabytes = (process.memoryUsage.rss() - before) / 2 ** 20;
    await new Promise((resolve) => setTimeout(resolve, 500));
    const event = (await watch.next()).value;
    fs.writeFileSync(context.cwd + '/130000/f', '');
    report({ event, megabytes, later: (await watch.next()).value });
    await watch.close();`,
  );
  assert.deepEqual(
    [event, later],
    [
      { kind: 'changed', paths: [], rescan: true },
      { kind: 'changed', paths: ['130000/f'], rescan: false },
    ],
  );
  assert.ok(megabytes < 8, `${megabytes} MB`);
});

test('running out of watches is a clear error', linuxOnly, (t) => {
  const box = sandbox(t);
  const reason = inChild(
    box.context,
    `
    const workspace = await api.openWorkspace(context.cwd);
    try { for (;;) await workspace.watch(); } catch (error) { report(error.code); }
    await workspace.close();`,
    { shell: 'ulimit -n 100' },
  );
  assert.equal(reason, 'RESOURCE_EXHAUSTED');
});

test('ending a worker or the process during a watch and a search is safe', options, (t) => {
  const box = sandbox(t, { f: 'text\n'.repeat(2e6) });
  const busy =
    "(await (await api.openWorkspace(context.cwd)).watch('', { recursive: true })).next(); call('grep_files', { pattern: 't' });";
  const exits = inChild(
    box.context,
    `
    const { once } = await import('node:events');
    const exits = [];
    for (let round = 0; round < 10; round++) {
      const worker = startWorker(${JSON.stringify(`${busy} (await import('node:worker_threads')).parentPort.postMessage(1);`)});
      await once(worker, 'message');
      exits.push(await worker.terminate());
    }
    report(exits);
    ${busy}
    process.exit();`,
  );
  assert.equal(exits.length, 10);
});

test('a watch ends when the workspace itself is removed, or the link to its folder is turned', {
  ...options,
  ...unixOnly,
}, async (t) => {
  const [empty, linked] = [sandbox(t), sandbox(t, { a: FOLDER, b: FOLDER, l: link('a'), next: link('b') })];
  const watches = [await (await opened(t, empty.root)).watch(), await (await opened(t, linked.root)).watch('l')];
  fs.rmdirSync(empty.root);
  fs.renameSync(linked.path('next'), linked.path('l'));
  for (const watch of watches) assert.equal((await watch.next()).value.kind, 'unavailable');
});

test('an ignore file above the watched folder takes effect', { ...options, ...linuxOnly }, async (t) => {
  const box = sandbox(t, { '.gitignore': 'x', 's/x': FOLDER });
  const watch = await (await opened(t, box.root)).watch('s', { recursive: true });
  plant(box.root, { '.gitignore': '' });
  await reported(watch, box.root, 's/');
  plant(box.root, { 's/x/n': '' });
  assert.deepEqual(await reported(watch, box.root, 's/'), ['s/x/n']);
});
