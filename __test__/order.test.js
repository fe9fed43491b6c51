import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { FOLDER, linuxOnly, plant, sandbox, snapshot } from './support/sandbox.js';

const MANY = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`keep/${index}`, `${index}`]));

/** Starts the calls at once on a fresh folder `d`, many times over, and checks each outcome. */
async function race(t, calls, check) {
  const box = sandbox(t);
  for (let round = 0; round < 40; round++) {
    const cwd = box.path(`${round}`);
    plant(`${cwd}/d`, MANY);
    const results = await Promise.all(calls.map((call) => box.with({}, { cwd }).call(...call)));
    check(
      results.map(({ error }) => error?.details.reason ?? 'ok'),
      cwd,
    );
  }
}

const DELETE = ['delete_path', { path: 'd', recursive: true }];
const WRITE = ['write_file', { path: 'd/keep/new', content: 'new', createDirectories: true }];

test('what was moved out of a folder survives its deletion', (t) =>
  race(t, [['move_file', { source: 'd/keep', destination: 'saved/keep' }], DELETE], (outcomes, cwd) => {
    assert.deepEqual([outcomes, fs.readdirSync(cwd)], [['ok', 'ok'], ['saved']]);
    assert.deepEqual(snapshot(`${cwd}/saved`), { keep: FOLDER, ...MANY });
  }));

test('a write follows the deletion of its folder', (t) =>
  race(t, [DELETE, WRITE], (outcomes, cwd) => {
    assert.deepEqual([outcomes, snapshot(`${cwd}/d`)], [['ok', 'ok'], { keep: FOLDER, 'keep/new': 'new' }]);
  }));

test('a write follows the move of its folder', (t) =>
  race(t, [['move_file', { source: 'd', destination: 'e' }], WRITE], (outcomes, cwd) => {
    assert.deepEqual([outcomes, snapshot(`${cwd}/d`)], [['ok', 'ok'], { keep: FOLDER, 'keep/new': 'new' }]);
    assert.deepEqual(snapshot(`${cwd}/e`), { keep: FOLDER, ...MANY });
  }));

test('a small read, and its abort, do not wait for reads of a huge file', linuxOnly, async (t) => {
  const box = sandbox(t, { small: 'text' });
  for (let part = 0; part < 40; part++) fs.appendFileSync(box.path('huge'), 'some text\n'.repeat(1e6));
  const [slow, quick] = [new AbortController(), new AbortController()];
  const pages = Array.from({ length: 12 }, () =>
    box.with({}, { signal: slow.signal }).call('read_page', { path: 'huge' }),
  );
  const aborted = box.with({}, { signal: quick.signal }).call('read_file', { path: 'small' });
  quick.abort();
  assert.equal((await aborted).error.code, 'ABORTED');
  assert.equal((await box.ok('read_file', { path: 'small' })).content, 'text');
  slow.abort();
  for (const { error } of await Promise.all(pages)) assert.equal(error?.code, 'ABORTED');
});
