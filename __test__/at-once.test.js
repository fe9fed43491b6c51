import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isOnOverlay, linuxOnly, sandbox } from './support/sandbox.js';

const options = { skip: linuxOnly.skip || isOnOverlay };

/** Whether the call settles in microtasks alone, which no thread hop can. */
async function isAtOnce(box, name, input) {
  await nextTurn();
  const call = box.call(name, input);
  let isSettled = false;
  call.then(() => {
    isSettled = true;
  });
  for (let step = 0; step < 10; step++) await undefined;
  const wasSettled = isSettled;
  await call;
  return wasSettled;
}

/** False where the file system cannot read without waiting, as tmpfs and an overlay cannot. */
async function warmUp(box, name, input) {
  for (let round = 0; round < 200; round++) if (await isAtOnce(box, name, input)) return true;
  return false;
}

const canReadAtOnce = (box) =>
  /ext|xfs|btrfs/.test(execFileSync('stat', ['-fc', '%T', box.root], { encoding: 'utf8' }));

test('a small file in memory is read with no thread hop, and an evicted or large one with one', options, async (t) => {
  const box = await sandbox(t, { small: 'text\n', large: 'x'.repeat(2e5), '.env': 'x' }).withRules();
  if (!canReadAtOnce(box)) return t.skip();
  for (const name of ['read_file', 'read_page']) {
    assert.ok(await warmUp(box, name, { path: 'small' }));
    assert.equal(await isAtOnce(box, name, { path: 'large' }), false);
    await box.fails(name, { path: '.env' }, 'denied_by_rule');
    await box.fails(name, { path: '../outside/secret' }, 'outside_scope');
  }
  // A disk that is quick enough may finish the read-ahead that the attempt starts, so one hop among several will do.
  const outcomes = [];
  for (let round = 0; round < 5; round++) {
    execFileSync('dd', [`of=${box.path('small')}`, 'oflag=nocache', 'conv=notrunc,fdatasync', 'count=0'], {
      stdio: 'pipe',
    });
    outcomes.push(await isAtOnce(box, 'read_file', { path: 'small' }));
  }
  assert.ok(outcomes.includes(false));
});

test('such a read keeps its place among changes, and a loop of them lets timers run', options, async (t) => {
  const box = sandbox(t, { 'd/f': '0' });
  await warmUp(box, 'read_file', { path: 'd/f' });
  for (let round = 1; round < 200; round++) {
    const calls = [
      ['read_file', {}],
      ['write_file', { content: `${round}` }],
      ['read_file', {}],
    ];
    const [before, , after] = await Promise.all(calls.map(([name, input]) => box.ok(name, { path: 'd/f', ...input })));
    assert.deepEqual([before.content, after.content], [`${round - 1}`, `${round}`]);
  }
  let [hasFired, reads] = [false, 0];
  setTimeout(() => {
    hasFired = true;
  }, 5);
  while (!hasFired && reads++ < 1e5) await box.call('read_file', { path: 'd/f' });
  assert.ok(hasFired);
});
