import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { actions, exactly, filesIn, idsOf, refused, sizeOf, withCheckpoints } from './support/checkpoints.js';
import { inChildren, needsStrace, program } from './support/child.js';
import { DAY, MINUTE, skipTime } from './support/clock.js';
import { committed } from './support/git.js';
import { random } from './support/random.js';
import { FOLDER, link, linuxOnly, opened, plant, snapshot } from './support/sandbox.js';

test('a same-size edit with its time put back is caught, in a new file and in an old one', linuxOnly, async (t) => {
  const files = { f: 'AAAA', 'd/large': randomBytes(9 << 20) };
  const { box, workspace, open, save, store } = await withCheckpoints(t, files);
  const edit = (content) => {
    fs.writeFileSync(box.path('f'), content);
    fs.utimesSync(box.path('f'), 1000, 1000);
  };
  const live = await workspace.index();
  for (let round = 0; round < 200; round++) {
    if (round === 100) await live.close();
    const id = await save();
    edit(String(round).padStart(4));
    assert.deepEqual(actions(await workspace.changes(id, { to: await save() })), ['updated f']);
    if (round === 0) fs.rmSync(box.path('d'), { recursive: true });
  }

  // A stat vouches for a file only once the system has written it back, which takes up to a minute.
  plant(box.root, files);
  edit('AAAA');
  skipTime(2 * MINUTE);
  const id = await save();
  const bytesRead = () => Number(/rchar: (\d+)/.exec(fs.readFileSync('/proc/self/io', 'utf8'))[1]);
  edit('BBBB');
  for (const later of [workspace, await open()]) {
    const start = bytesRead();
    assert.deepEqual(actions(await later.changes(id, { to: (await later.checkpoint()).id })), ['updated f']);
    assert.ok(bytesRead() - start < 1 << 20, 'the unchanged file was read');
  }
  // What it remembers must not outlive the content that it refers to.
  const other = await open();
  for (const old of await idsOf(other)) await other.forget(old);
  assert.deepEqual(filesIn(store), ['lock']);
  const last = await save();
  fs.rmSync(box.path('d/large'));
  await workspace.restore(last);
  assert.ok(box.read('d/large', null).equals(files['d/large']));
});

test('a thousand checkpoints of small changes take little more than the changes', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`src/file-${at}.ts`, randomBytes(1000)]));
  const { box, workspace, save, store } = await withCheckpoints(t, files);
  await workspace.index();
  const first = await save();
  const start = sizeOf(store);
  const count = Number(process.env.CHECKPOINTS ?? 1000);
  for (let round = 0; round < count; round++) {
    plant(box.root, { [`src/file-${round % 300}.ts`]: randomBytes(1000) });
    await save();
  }
  const each = (sizeOf(store) - start) / count;
  t.diagnostic(`${each} bytes for each change of 1,000`);
  assert.ok(each < 3500 && fs.readdirSync(store).length < 60, `${each} bytes each`);
  await workspace.restore(first);
  for (const [name, content] of Object.entries(files)) assert.ok(box.read(name, null).equals(content));
});

test('the oldest go first, and one that cannot fit costs none', async (t) => {
  const { box, workspace, save, store } = await withCheckpoints(
    t,
    { kept: randomBytes(30_000) },
    { maxBytes: 200_000 },
  );
  const contents = new Map();
  for (let round = 0; round < 40; round++) {
    plant(box.root, { f: randomBytes(20_000) });
    contents.set(await save(), box.read('f', 'hex'));
    assert.ok(sizeOf(store) <= 200_000, `${sizeOf(store)} bytes`);
  }
  const ids = await idsOf(workspace);
  assert.deepEqual([ids.length >= 6, ids], [true, [...contents.keys()].slice(-ids.length)]);
  await refused(workspace.restore([...contents.keys()][0]), 'checkpoint_not_found', /expired/);
  for (const size of [160_000, 1_000_000]) {
    plant(box.root, { large: randomBytes(size) });
    await refused(workspace.checkpoint(), 'checkpoint_too_large', /maxBytes/);
    assert.deepEqual([await idsOf(workspace), sizeOf(store) <= 200_000], [ids, true]);
  }
  // The redo checkpoint needs room, but never that of the one being restored.
  plant(box.root, { large: randomBytes(80_000) });
  await workspace.restore(ids[0]);
  assert.deepEqual([box.read('f', 'hex'), sizeOf(store) <= 200_000], [contents.get(ids[0]), true]);
});

test('age and forget free only what no other checkpoint holds', async (t) => {
  const { box, workspace, open, save, store } = await withCheckpoints(t, { shared: randomBytes(50_000) });
  const [kept, brief] = [await save(), await open({ maxAgeDays: MINUTE / DAY }, box.outside)];
  plant(box.outside, { own: randomBytes(50_000) });
  const expiring = (await brief.checkpoint()).id;
  plant(box.root, { own: randomBytes(50_000) });
  const forgotten = await save();
  assert.ok(sizeOf(store) > 150_000);
  skipTime(2 * MINUTE);
  await workspace.forget(forgotten);
  assert.ok(sizeOf(store) < 55_000);
  await refused(brief.changes(expiring), 'checkpoint_not_found', /maxAgeDays/);
  await refused(workspace.forget(forgotten), 'checkpoint_not_found');
  fs.rmSync(box.path('shared'));
  assert.deepEqual(actions(await workspace.restore(kept)), ['deleted own', 'added shared']);
});

test('a flipped byte in the store is an error before any file is touched, or does no harm', async (t) => {
  const { box, open, save, store } = await withCheckpoints(t, { a: 'first\n'.repeat(50), 'd/b': 'second\n' });
  const id = await save();
  const [recorded, pristine] = [exactly(box.root), snapshot(store, { folders: false })];
  let refusals = 0;
  for (const [name, bytes] of Object.entries(pristine)) {
    for (let at = 0; at < bytes.length; at += name.endsWith('.idx') && at < 1030 ? 97 : 5) {
      fs.rmSync(store, { recursive: true });
      const files = Object.fromEntries(
        Object.entries(pristine).map(([file, text]) => [file, Buffer.from(text, 'latin1')]),
      );
      files[name][at] ^= 1 << (at % 8);
      plant(store, files);
      plant(box.root, { a: 'changed', 'd/b': 'changed' });
      const before = exactly(box.root);
      const error = await (await open()).restore(id).then(
        () => undefined,
        (thrown) => thrown,
      );
      assert.deepEqual(exactly(box.root), error ? before : recorded, `${name} at ${at}`);
      if (error) assert.equal(error.reason, 'checkpoint_damaged', `${name} at ${at}: ${error.message}`);
      if (error) refusals++;
    }
  }
  assert.ok(refusals > 30);
});

test('a checkpoint that cannot be listed is named, and can be forgotten', async (t) => {
  const { workspace, save, store } = await withCheckpoints(t, {});
  const id = await save();
  for (const name of fs.readdirSync(store)) if (name.endsWith('.pack')) fs.truncateSync(join(store, name));
  const later = await save();
  await refused(workspace.checkpoints(), 'checkpoint_damaged', new RegExp(id));
  await workspace.forget(id);
  assert.deepEqual([await idsOf(workspace), (await workspace.restore(later)).files], [[later], []]);
});

test('processes checkpoint and forget in one store at once', async (t) => {
  const { box, workspace, stateRoot, store } = await withCheckpoints(t, {});
  const body = `
    const root = fs.mkdtempSync(context.cwd + '/');
    const workspace = await api.openWorkspace(root, { stateRoot: ${JSON.stringify(stateRoot)} });
    const [saved, read] = [[], []];
    await allReady();
    for (let round = 0; round < 40; round++) {
      fs.writeFileSync(root + '/f', 'the same in each process ' + (round % 7));
      saved.push([(await workspace.checkpoint()).id, round % 7]);
      if (saved.length < 3) continue;
      const [id, number] = saved.shift();
      await workspace.forget((await workspace.restore(id)).redo);
      await workspace.forget(id);
      read.push(fs.readFileSync(root + '/f', 'utf8').endsWith(' ' + number));
    }
    for (const [id] of saved) await workspace.forget(id);
    report(read.filter(Boolean).length);`;
  assert.deepEqual(await inChildren(3, { cwd: box.root }, body), [38, 38, 38]);
  // What one of them had pinned is left for the next call.
  await workspace.checkpoints();
  assert.deepEqual(filesIn(store), ['lock']);
});

// The script plays a cleanup that has copied a pack, and removes the old one just after another call has opened it.
const REMOVING = `
import fcntl, glob, os, subprocess, sys, time
store, old, *command = sys.argv[1:]
pack = open(old + '.pack', 'r+')
fcntl.lockf(pack, fcntl.LOCK_EX, 1, 1 << 40)
call = subprocess.Popen(command)
while not glob.glob(store + '/*.litter') and call.poll() is None: time.sleep(0.005)
for ending in ['.idx', '.pack']: os.remove(old + ending)
pack.close()
sys.exit(call.wait())`;

for (const removed of [0, 1]) {
  test(`a cleanup does not count on copy ${removed}, which the last one has removed`, needsStrace, async (t) => {
    const { box, workspace, save, stateRoot, store } = await withCheckpoints(t, { f: 'kept' });
    const id = await save();
    const [name] = filesIn(store).filter((name) => name.endsWith('.pack'));
    const copies = [name.slice(0, -'.pack'.length), 'f'.repeat(32)].map((copy) => join(store, copy));
    const other = await save();
    for (const ending of ['.pack', '.idx']) fs.copyFileSync(copies[0] + ending, copies[1] + ending);
    const body = `await (await api.openWorkspace(context.cwd, ${JSON.stringify({ stateRoot })})).forget('${other}');`;
    const slowly = ['strace', '-f', '-o', '/dev/null', '-e', 'inject=unlink,unlinkat:delay_enter=300000:when=1'];
    const command = [...slowly, process.execPath, '--input-type=module', '-e', program({ cwd: box.root }, body)];
    assert.equal(spawnSync('python3', ['-c', REMOVING, store, copies[removed], ...command]).status, 0);
    fs.rmSync(box.path('f'));
    await workspace.restore(id);
    assert.equal(box.read('f'), 'kept');
  });
}

test('a file that is being rewritten is captured whole or listed', async (t) => {
  const { box, stateRoot } = await withCheckpoints(t, { f: 'a'.repeat(300_000) });
  const body = `
    const worker = startWorker("for (let round = 0; ; round++) { fs.writeFileSync(context.cwd + '/f', 'abc'[round % 3].repeat(300000), { flag: 'r+' }); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1); }");
    const workspace = await api.openWorkspace(context.cwd, { stateRoot: ${JSON.stringify(stateRoot)} });
    await allReady();
    const made = [];
    while (made.length < 80) made.push(await workspace.checkpoint());
    await worker.terminate();
    const letters = [];
    for (const { id } of made.filter(({ notCaptured }) => notCaptured.length === 0)) {
      await workspace.restore(id);
      letters.push([...new Set(fs.readFileSync(context.cwd + '/f', 'utf8'))].join(''));
    }
    report([...new Set(letters)]);`;
  const [seen] = await inChildren(1, { cwd: box.root }, body);
  // A writer that is paused midway has new bytes before old ones. A read that it overtook has them the other way round.
  assert.ok(seen.length > 0 && seen.every((letters) => /^(.|ba|cb|ac)$/.test(letters)), seen.join());
});

const WRITES = ['pwrite64', 'rename', 'renameat2', 'unlink', 'unlinkat', 'mkdirat', 'symlinkat', 'fchmod', 'fdatasync'];

for (const operation of ['checkpoint', 'restore', 'forget']) {
  test(`a kill or a full disk at each step of ${operation} loses nothing`, needsStrace, async (t) => {
    const { box, workspace, save, stateRoot, store } = await withCheckpoints(t, {});
    const { text } = random(1);
    const states = [
      { a: text(), 'd/b': text(), l: link('a') },
      { a: text(), d: text(), e: FOLDER },
    ];
    const recorded = new Map();
    const become = (files) => {
      for (const name of fs.readdirSync(box.root)) fs.rmSync(box.path(name), { recursive: true });
      plant(box.root, files);
      return exactly(box.root);
    };
    // The eighth pack starts a merge.
    for (let round = 0; round < 7; round++) {
      const state = become({ ...states[round % 2], round: String(round) });
      recorded.set(await save(), state);
    }
    const [first] = recorded.keys();
    const pristine = join(box.base, 'pristine');
    fs.cpSync(store, pristine, { recursive: true });
    const input = program(
      {},
      `const workspace = await api.openWorkspace(${JSON.stringify(box.root)}, { stateRoot: ${JSON.stringify(stateRoot)} });
      report(await workspace.${operation}(${operation === 'checkpoint' ? '' : `'${first}'`}).then(() => 'done', (error) => error.reason));`,
    );

    /** Whether the fault came about. */
    async function fails(systemCall, fault) {
      fs.rmSync(store, { recursive: true });
      fs.cpSync(pristine, store, { recursive: true });
      const before = become({ ...states[1], a: 'unsaved work' });
      const flags = ['-f', '-e', `trace=${systemCall}`, '-e', `inject=${systemCall}:${fault}`];
      const child = spawnSync('strace', [...flags, process.execPath, '--input-type=module'], {
        input,
        encoding: 'utf8',
      });
      const context = `${systemCall} ${fault}: ${child.stdout}`;
      assert.ok(
        child.signal === 'SIGKILL' || /done|disk_full|outcome_unknown/.test(child.stdout),
        context + child.stderr,
      );

      // Any change repairs what a killed process has left.
      await (await opened(t, box.outside)).write('nudge', '');
      const ids = await idsOf(workspace);
      const isDone = child.stdout.includes('done');
      const now = exactly(box.root);
      if (!child.stdout.includes('outcome_unknown')) {
        const isRestored = operation === 'restore' && (isDone || (child.signal && now.has('l')));
        assert.deepEqual(now, isRestored ? recorded.get(first) : before, context);
      }
      const lost = [...recorded.keys()].filter((id) => !ids.includes(id));
      assert.ok(lost.length === 0 || (operation === 'forget' && lost.join() === first), context);
      if (isDone) assert.equal(ids.length, operation === 'forget' ? 6 : 8, context);
      const files = fs.readdirSync(store).filter((name) => name !== 'records' && name !== 'lock');
      const isPaired = (name) => ['idx', 'pack'].every((ending) => files.includes(name.replace(/\w+$/, ending)));
      assert.ok(files.every(isPaired), context + files);
      become({});
      for (const id of ids) {
        await workspace.restore(id);
        assert.deepEqual(exactly(box.root), recorded.get(id) ?? before, context);
      }
      return child.signal === 'SIGKILL' || child.stderr.includes('INJECTED');
    }
    let faults = 0;
    for (const systemCall of WRITES) {
      for (let nth = 1; await fails(systemCall, `signal=KILL:when=${nth}`); nth++) {
        faults++;
        if (!systemCall.startsWith('unlink')) await fails(systemCall, `error=ENOSPC:when=${nth}`);
      }
    }
    t.diagnostic(`${faults} steps`);
    assert.ok(faults > 8);
  });
}

test(
  'a young file is not read again if it is as git has staged it, and its next edit is caught',
  linuxOnly,
  async (t) => {
    const { box, workspace, save } = await withCheckpoints(t, { f: 'A'.repeat(900_000) }, undefined, ({ root }) =>
      committed(root),
    );
    await new Promise((resolve) => setTimeout(resolve, 50));
    const bytesRead = () => Number(/rchar: (\d+)/.exec(fs.readFileSync('/proc/self/io', 'utf8'))[1]);
    const [id, start] = [await save(), bytesRead()];
    await save();
    assert.ok(bytesRead() - start < 400_000);
    const { atime, mtime } = fs.statSync(box.path('f'));
    plant(box.root, { f: 'B'.repeat(900_000) });
    fs.utimesSync(box.path('f'), atime, mtime);
    assert.deepEqual(actions(await workspace.changes(id, { statOnly: true })), ['updated f']);
  },
);
