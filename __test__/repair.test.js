// What a repair does once the user has gone on after a kill, or the folder has gone.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { COLLECT_WARNINGS, inChild, needsStrace, program } from './support/child.js';
import { FOLDER, plant, sandbox, snapshot } from './support/sandbox.js';

const NAMES = Array.from({ length: 40 }, (_, at) => `src/${String(at).padStart(2, '0')}.ts`);
const all = (text) => Object.fromEntries(NAMES.map((name) => [name, text]));
const files = (root) => snapshot(root, { folders: false });
const deleting = `*** Begin Patch\n${NAMES.map((name) => `*** Delete File: ${name}\n`).join('')}*** End Patch`;

/** Kills a call at its nth such system call. `next` runs another process, and returns its warnings. */
function killed(t, content, [name, input], systemCall, nth) {
  const box = sandbox(t, content, 'R', false);
  const env = { MAKAIO_FS_STATE_DIR: join(box.base, 'state') };
  const flags = ['-f', '-e', `trace=${systemCall}`, '-e', `inject=${systemCall}:signal=KILL:when=${nth}`];
  const { signal } = spawnSync('strace', [...flags, process.execPath, '--input-type=module'], {
    input: program(box.context, `await call('${name}', ${JSON.stringify(input)});`),
    env: { ...process.env, ...env },
  });
  assert.equal(signal, 'SIGKILL');
  const next = (body = '') => {
    const source = `${COLLECT_WARNINGS} await call('read_file', { path: 'secret' }); ${body} report(await warned());`;
    return inChild({ cwd: box.outside }, source, { env });
  };
  return { box, next };
}

const renaming = (replacement) => ['replace_in_files', { pattern: 'oldName', replacement }];

for (const name of ['newName', 'aLongerName', 'n']) {
  test(`a rename to ${name} that the user has made again after a kill stays`, needsStrace, (t) => {
    const { box, next } = killed(t, all('oldName();\n'), renaming(name), 'pwrite64', 45);
    assert.ok(new Set(Object.values(files(box.root))).size > 1);
    plant(box.root, all(`${name}();\n`));
    const [warning, ...more] = next();
    assert.deepEqual([files(box.root), more], [all(`${name}();\n`), []]);
    assert.ok(warning.includes(box.path('src')) && warning.length < 500, warning);
    const kept = Object.values(files(/kept in (.*)\.$/.exec(warning)[1]));
    assert.deepEqual([kept.length > 10, new Set(kept)], [true, new Set(['oldName();\n'])]);
    assert.deepEqual(next(), []);
  });
}

test('once one file is touched, whole files stay and torn ones are mended', needsStrace, (t) => {
  const { box, next } = killed(t, all('oldName();\n'), renaming('n'), 'ftruncate', 11);
  assert.deepEqual([box.read(NAMES[9]), box.read(NAMES[10])], ['n();\n', 'n();\nme();\n']);
  fs.appendFileSync(box.path(NAMES[0]), 'mine();\n');
  assert.match(next().join(), /00\.ts has been changed since/);
  const expected = NAMES.map((name, at) => [name, at < 10 ? 'n();\n' : 'oldName();\n']);
  assert.deepEqual(files(box.root), { ...Object.fromEntries(expected), [NAMES[0]]: 'n();\nmine();\n' });
});

test('deleted files do not come back once the user has gone on, and are kept', needsStrace, (t) => {
  const { box, next } = killed(
    t,
    { ...all('text\n'), other: '' },
    ['apply_patch', { patch: deleting }],
    'renameat2',
    21,
  );
  for (const name of NAMES.slice(20)) fs.rmSync(box.path(name));
  const [warning] = next();
  assert.deepEqual(files(box.root), { other: '' });
  assert.deepEqual(Object.values(files(/kept in (.*)\.$/.exec(warning)[1])), Array(20).fill('text\n'));
});

for (const [standIn, content] of Object.entries({
  nothing: {},
  'an empty folder': { 'R/src': FOLDER },
  'a fresh copy': Object.fromEntries(NAMES.map((name) => [`R/${name}`, 'text\n'])),
})) {
  test(`a journal waits for its folder while ${standIn} is in its place`, needsStrace, (t) => {
    const { box, next } = killed(t, all('text\n'), ['apply_patch', { patch: deleting }], 'renameat2', 21);
    const away = join(box.base, 'away');
    fs.renameSync(box.root, away);
    plant(box.base, content);
    assert.match(next().join(), /not there now/);
    // A process that has seen it wait looks again before its next change.
    const [root, moved] = [box.root, away].map((path) => JSON.stringify(path));
    const warnings = next(`await call('write_file', { path: 'one', content: '' });
      fs.rmSync(${root}, { recursive: true, force: true });
      fs.renameSync(${moved}, ${root});
      await call('write_file', { path: 'two', content: '' });`);
    const warning = `A process was killed while it changed files in ${box.path('src')}. That change was taken back.`;
    assert.deepEqual([files(box.root), warnings], [all('text\n'), [warning]]);
  });
}
