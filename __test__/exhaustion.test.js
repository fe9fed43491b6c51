// A process that has run out of handles or threads gets true answers, and recovers.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { DROP_ROOT, inChild } from './support/child.js';
import { linuxOnly, sandbox } from './support/sandbox.js';

test('with few free handles a patch across many folders is made whole, or refused whole', linuxOnly, (t) => {
  const names = Array.from({ length: 20 }, (_, at) => `d${at}/inner/f`);
  const box = sandbox(t, Object.fromEntries(names.map((name) => [name, '0\n'])));
  const outcomes = inChild(
    box.context,
    `const [names, outcomes] = [${JSON.stringify(names)}, new Set()];
    await call('write_file', { path: 'first', content: '' });
    for (let [free, version] = [0, 0]; free < 30; free++) {
      const held = [];
      try { for (;;) held.push(fs.openSync('/dev/null')); } catch {}
      for (const handle of held.splice(0, free)) fs.closeSync(handle);
      const parts = names.map((name) => '*** Update File: ' + name + '\\n-' + version + '\\n+' + (version + 1) + '\\n');
      const { error } = await call('apply_patch', { patch: '*** Begin Patch\\n' + parts.join('') + '*** End Patch' });
      for (const handle of held) fs.closeSync(handle);
      if (!error) version++;
      const isWhole = names.every((name) => fs.readFileSync(context.cwd + '/' + name, 'utf8') === version + '\\n');
      outcomes.add(isWhole ? (error?.details.reason ?? 'done') : 'torn with ' + free);
    }
    report([...outcomes]);`,
    { shell: 'ulimit -n 128', timeout: 30_000 },
  );
  assert.deepEqual(outcomes, ['too_many_open_files', 'done']);
});

test('a call that gets no thread says so, and never runs', linuxOnly, (t) => {
  const box = sandbox(t);
  for (const folder of [box.base, box.root]) fs.chmodSync(folder, 0o777);
  // The limit does not bind root. A shell that is already running lifts it again.
  const outcomes = inChild(
    box.context,
    `${DROP_ROOT}
    const [{ spawn }, { once }] = [await import('node:child_process'), await import('node:events')];
    const shell = spawn('sh', ['-c', 'while read most; do prlimit --pid ' + process.pid + ' --nproc=$most:; echo; done']);
    const limitTo = (most) => shell.stdin.write(most + '\\n') && once(shell.stdout, 'data');
    const [, usual] = /Max processes +(\\w+)/.exec(fs.readFileSync('/proc/self/limits', 'utf8'));
    await limitTo(1);
    const refused = await Promise.all([
      call('write_file', { path: 'refused', content: '' }),
      call('apply_patch', { patch: '*** Begin Patch\\n*** Add File: patched\\n+new\\n*** End Patch' }),
    ]);
    await limitTo(usual);
    shell.stdin.end();
    const later = await call('write_file', { path: 'later', content: '' });
    report([...refused, later].map(({ error }) => error?.details.reason ?? 'done'));`,
    { env: { MAKAIO_FS_STATE_DIR: join(box.base, 'state') } },
  );
  assert.deepEqual([outcomes, fs.readdirSync(box.root)], [['too_many_threads', 'too_many_threads', 'done'], ['later']]);
});
