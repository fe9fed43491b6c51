// Other processes, kills, and the state folder that guards against both.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { COLLECT_WARNINGS, DROP_ROOT, inChild, inChildren, program } from './support/child.js';
import { random } from './support/random.js';
import { FOLDER, link, linuxOnly, plant, sandbox, snapshot, temporaryFolder, unixOnly } from './support/sandbox.js';

const KILLS = Number(process.env.KILLS ?? 60);
const EDITS = Number(process.env.EDITS_EACH ?? 500);

const stateIn = (t) => ({ MAKAIO_FS_STATE_DIR: join(temporaryFolder(t), 'state') });

function start(t, context, body, env) {
  const child = spawn(process.execPath, ['--input-type=module', '-e', program(context, body)], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    env: { ...process.env, ...env },
  });
  t.after(() => child.kill('SIGKILL'));
  return child;
}

async function kill(child) {
  child.kill('SIGKILL');
  await once(child, 'exit');
}

/** Stops a process in the middle of a write of `f`, which it has made longer but not yet overwritten whole. */
async function stoppedInWrite(t, box, env) {
  for (;;) {
    fs.writeFileSync(box.path('f'), 'old\n');
    const child = start(t, box.context, "await call('write_file', { path: 'f', content: 'n'.repeat(50e6) });", env);
    while (fs.statSync(box.path('f')).size === 4) await new Promise(setImmediate);
    child.kill('SIGSTOP');
    await sleep(200);
    if (box.read('f').startsWith('old')) return child;
    if (child.exitCode === null) await kill(child);
  }
}

test('kills at random moments of a stream of changes damage nothing', async (t) => {
  const names = Array.from({ length: 20 }, (_, index) => `p/${index}`);
  const helpers = `
    const names = ${JSON.stringify(names)};
    const head = (version) => 'version ' + version + '!'.repeat(version % 7) + '\\n';
    const body = (name) => (name + ' stays\\n').repeat(name === 'edited' ? 30_000 : 2000);`;
  const { head, body } = new Function(`${helpers} return { head, body };`)();
  const box = sandbox(t, {
    ...Object.fromEntries([...names, 'edited'].map((name) => [name, head(0) + body(name)])),
    'm/a': 'a',
    'm/b/c': 'c',
  });
  const stream = `${helpers}
    await call('read_file', { path: 'edited', limit: 1 });
    await new Promise((resolve) => process.once('message', resolve).send('repaired'));
    const must = async (name, input) => { const { error } = await call(name, input); if (error) throw new Error(error.message); };
    const versionOf = (name) => Number(/\\d+/.exec(fs.readFileSync(context.cwd + '/' + name, 'latin1')));
    const has = (name) => fs.existsSync(context.cwd + '/' + name);
    const patch = (parts) => must('apply_patch', { patch: '*** Begin Patch\\n' + parts.join('') + '*** End Patch' });
    for (let patched = versionOf(names[0]), edited = versionOf('edited'); ; patched++, edited++) {
      await patch(names.map((name) => '*** Update File: ' + name + '\\n-' + head(patched) + '+' + head(patched + 1)));
      await must('edit_file', { path: 'edited', old_string: head(edited), new_string: head(edited + 1) });
      await must('move_file', has('m') ? { source: 'm', destination: 'far/away' } : { source: 'far/away', destination: 'm' });
      if (has('m')) await must('delete_path', { path: 'far' });
      if (!has('t')) await patch(names.map((name) => '*** Add File: t/' + name + '\\n+new\\n'));
      await must('delete_path', { path: 't', recursive: true });
    }`;
  const [env, dice] = [stateIn(t), random(11)];
  let torn = 0;
  // On a busy machine few kills land inside a change, so it goes on until one has.
  for (let round = 0; round <= KILLS || (torn === 0 && round < 1000); round++) {
    const before = snapshot(box.root, { folders: false });
    const child = start(t, box.context, stream, env);
    await once(child, 'message');
    const tree = snapshot(box.root, { folders: false });
    const versionOf = (name) => Number(/\d+/.exec(tree[name]));
    const moved = 'm/a' in tree ? 'm' : 'far/away';
    const expected = { edited: head(versionOf('edited')) + body('edited'), [`${moved}/a`]: 'a', [`${moved}/b/c`]: 'c' };
    for (const name of names) expected[name] = head(versionOf(names[0])) + body(name);
    if (fs.existsSync(box.path('t'))) for (const name of names) expected[`t/${name}`] = 'new\n';
    assert.ok(
      isDeepStrictEqual(tree, expected),
      `round ${round}: ${Object.keys(tree).filter((name) => tree[name] !== expected[name])}`,
    );
    assert.deepEqual(
      fs.readdirSync(box.root).filter((name) => name[0] === '.'),
      [],
    );
    torn += !isDeepStrictEqual(before, tree);
    child.send('go');
    // File calls are far slower on Windows, and an early kill would find nothing begun.
    await sleep(5 + dice.below(process.platform === 'win32' ? 1000 : 25));
    assert.equal(child.exitCode, null);
    await kill(child);
  }
  t.diagnostic(`${torn} of ${KILLS} kills needed a repair`);
  assert.ok(torn > 0);
});

test('edits from four processes all land, and patches in opposite orders do not deadlock', async (t) => {
  const box = sandbox(t, { f: '', a: '', b: '', ids: FOLDER });
  plant(box.root, { f: [0, 1, 2, 3].map((id) => `<${id}:0>\n`).join('') });
  const failures = await inChildren(
    4,
    box.context,
    `
    let id = 0;
    while (await fs.promises.mkdir(context.cwd + '/ids/' + id).catch(() => true)) id++;
    await allReady();
    const failures = [];
    for (let count = 0; count < ${EDITS}; count++) {
      const results = [await call('edit_file', { path: 'f', old_string: '<' + id + ':' + count + '>', new_string: '<' + id + ':' + (count + 1) + '>' })];
      const parts = (id % 2 ? ['a', 'b'] : ['b', 'a']).map((name) => '*** Update File: ' + name + '\\n+' + id + '\\n');
      if (count < 200) results.push(await call('apply_patch', { patch: '*** Begin Patch\\n' + parts.join('') + '*** End Patch' }));
      failures.push(...results.flatMap(({ error }) => error?.message ?? []));
    }
    report(failures);`,
  );
  assert.deepEqual([failures.flat(), box.read('f')], [[], [0, 1, 2, 3].map((id) => `<${id}:${EDITS}>\n`).join('')]);
  assert.deepEqual([box.read('a').length, box.read('a')], [1600, box.read('b')]);
});

test('a wait for another process can be aborted, and ends in a repair when that dies', unixOnly, async (t) => {
  const [box, env] = [sandbox(t), stateIn(t)];
  const waiter = start(
    t,
    box.context,
    `
    const next = (news) => new Promise((resolve) => process.once('message', resolve).send(news));
    await next(await call('write_file', { path: 'other', content: '' }));
    const edit = { path: 'f', old_string: 'old', new_string: 'edited' };
    const aborted = await call('edit_file', edit, { signal: AbortSignal.timeout(50) });
    const waiting = call('edit_file', edit);
    process.send([aborted.error.code, (await call('write_file', { path: 'other', content: 'free' })).success]);
    process.send(await waiting);`,
    env,
  );
  await once(waiter, 'message');
  const holder = await stoppedInWrite(t, box, env);
  waiter.send('go');
  assert.deepEqual((await once(waiter, 'message'))[0], ['ABORTED', true]);
  const finished = once(waiter, 'message');
  await kill(holder);
  assert.deepEqual([(await finished)[0].error, box.read('f')], [undefined, 'edited\n']);
});

test('calls that wait for a suspended process hold up no other call', unixOnly, async (t) => {
  const [box, env] = [sandbox(t, { 'other/g': 'needle\n' }), stateIn(t)];
  const holder = await stoppedInWrite(t, box, env);
  for (let at = 0; at < 20; at++) fs.linkSync(box.path('f'), box.path(`name-${at}`));
  const body = `const controller = new AbortController();
    const waiting = Array.from({ length: 20 }, (_, at) =>
      call('replace_in_files', { path: 'name-' + at, pattern: 'old', replacement: 'new' }, { signal: controller.signal }));
    const found = await call('grep_files', { path: 'other', pattern: 'needle' });
    controller.abort();
    report([found.data.totalMatches, ...new Set((await Promise.all(waiting)).map(({ error }) => error.code))]);`;
  assert.deepEqual(inChild(box.context, body, { env, timeout: 60_000 }), [1, 'ABORTED']);
  await kill(holder);
});

test(
  'a file that was changed after a kill is left alone, and a warning says where its old bytes are',
  unixOnly,
  async (t) => {
    const [box, env] = [sandbox(t), stateIn(t)];
    await kill(await stoppedInWrite(t, box, env));
    fs.writeFileSync(box.path('f'), 'later work');
    const [content, [warning]] = inChild(
      box.context,
      `${COLLECT_WARNINGS} report([(await call('read_file', { path: 'f' })).data.content, await warned()]);`,
      { env },
    );
    assert.deepEqual([content, fs.readFileSync(/kept as (.*)\.$/.exec(warning)[1], 'utf8')], ['later work', 'old\n']);
  },
);

test("another program's lock on a file blocks nothing", linuxOnly, async (t) => {
  const box = sandbox(t, { f: 'old' });
  const body = "report((await call('edit_file', { path: 'f', old_string: 'old', new_string: 'new' })).success);";
  const { stdout } = spawnSync(
    'flock',
    [box.path('f'), process.execPath, '--input-type=module', '-e', program(box.context, body)],
    { timeout: 20_000 },
  );
  assert.equal(`${stdout}`, 'true\n');
});

test('the state folder is private, holds no content when idle, and is out of reach of every tool', unixOnly, (t) => {
  const box = sandbox(t, { f: 'a telling text', 'above/state': FOLDER, alias: link('above/state') });
  const outcomes = inChild(
    { cwd: box.root },
    `
    await call('edit_file', { path: 'f', old_string: 'telling', new_string: 'revealing' });
    const calls = [
      ['read_file', { path: 'above/state/locks' }],
      ['read_file', { path: 'alias/locks' }],
      ['write_file', { path: 'alias/journal-9', content: '' }],
      ['list_directory', { path: 'above/state' }],
      ['delete_path', { path: 'above', recursive: true }],
      ['move_file', { source: 'above', destination: 'moved' }],
      ['glob_files', { pattern: '**', type: 'any', follow_symlinks: true }],
    ];
    const results = await Promise.all([{}, { allowedDirectories: [context.cwd + '/above/state', context.cwd] }].flatMap((constraints) => calls.map((args) => call(...args, { constraints }))));
    report(results.map(({ data, error }) => error?.code ?? data.totalMatches));`,
    { env: { MAKAIO_FS_STATE_DIR: box.path('above/state') } },
  );
  assert.deepEqual(
    outcomes,
    [0, 1].flatMap(() => [...Array(6).fill('PERMISSION_DENIED'), 2]),
  );
  const state = snapshot(box.path('above/state'));
  assert.deepEqual(Object.keys(state).sort(), ['journal-0', 'locks']);
  assert.match(Object.values(state).join(''), /^\0+$/);
  for (const name of ['.', ...Object.keys(state)])
    assert.equal(fs.statSync(box.path(`above/state/${name}`)).mode & 0o077, 0);
});

test(
  'an unusable state folder gives way to the next, and with none changes go on after one warning',
  linuxOnly,
  (t) => {
    const box = sandbox(t, { 'shared/other': '', tmp: FOLDER, file: '' });
    for (const path of [box.base, box.root, box.path('tmp'), box.path('shared')]) fs.chmodSync(path, 0o777);
    const run = (TMPDIR) =>
      inChild(
        box.context,
        `${DROP_ROOT} ${COLLECT_WARNINGS}
      for (const content of ['one', 'two']) await call('write_file', { path: 'f', content });
      report([process.geteuid(), fs.readFileSync(context.cwd + '/f', 'utf8'), await warned()]);`,
        { env: { MAKAIO_FS_STATE_DIR: box.path('shared'), XDG_STATE_HOME: box.path('file'), TMPDIR } },
      );
    const [user, ...usable] = run(box.path('tmp'));
    assert.deepEqual([usable, fs.readdirSync(box.path('tmp'))], [['two', []], [`makaio-fs-${user}`]]);
    assert.deepEqual(
      [fs.readdirSync(box.path('shared')), fs.statSync(box.path('shared')).mode & 0o777],
      [['other'], 0o777],
    );
    const [, content, warnings] = run(box.path('file'));
    assert.deepEqual([content, warnings.length], ['two', 1]);
    assert.match(warnings[0], /No state folder.*MAKAIO_FS_STATE_DIR/);
  },
);

test('a state folder that is deleted is made again', unixOnly, (t) => {
  const [box, env] = [sandbox(t), stateIn(t)];
  const body = `for (const content of 'ab') {
    fs.rmSync(process.env.MAKAIO_FS_STATE_DIR, { recursive: true, force: true });
    await call('write_file', { path: 'f', content });
  }`;
  inChild(box.context, body, { env });
  assert.deepEqual([box.read('f'), fs.readdirSync(env.MAKAIO_FS_STATE_DIR)], ['b', ['journal-0', 'locks']]);
});

test('a full disk under the journal refuses the change, and nothing else', linuxOnly, (t) => {
  const box = sandbox(t, { f: 'old', gone: '', small: FOLDER });
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=64k', 'tmpfs', box.path('small')]).status !== 0)
    return t.skip('mounting needs privileges');
  try {
    const outcomes = inChild(
      box.context,
      `
      const results = [await call('write_file', { path: 'f', content: 'x'.repeat(1e6) }), await call('read_file', { path: 'f' })];
      results.push(await call('delete_file', { path: 'gone' }), await call('write_file', { path: 'f', content: 'new' }));
      report(results.map(({ data, error }) => error?.details.reason ?? data.content ?? 'ok'));`,
      { env: { MAKAIO_FS_STATE_DIR: box.path('small/state') } },
    );
    assert.deepEqual(outcomes, ['disk_full', 'old', 'ok', 'ok']);
  } finally {
    spawnSync('umount', [box.path('small')]);
  }
});

test('the library installs no signal handlers', unixOnly, (t) => {
  const box = sandbox(t);
  const body =
    "await call('write_file', { path: 'f', content: '' }); process.kill(process.pid, 'SIGTERM'); setTimeout(() => {}, 5000);";
  assert.equal(
    spawnSync(process.execPath, ['--input-type=module', '-e', program(box.context, body)]).signal,
    'SIGTERM',
  );
});
