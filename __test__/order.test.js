import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { inChild } from './support/child.js';
import { random } from './support/random.js';
import { FOLDER, link, linuxOnly, plant, sandbox, snapshot, unixOnly } from './support/sandbox.js';

const BATCHES = Number(process.env.MODEL_BATCHES ?? 1500);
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

test('random changes that start at once do what they would do one by one', async (t) => {
  const dice = random(Number(process.env.MODEL_SEED ?? 5));
  const names = ['a', 'b', 'c'];
  const files = dice.tree(12, () => 'x\n', names);
  const [together, inTurn] = [sandbox(t, files), sandbox(t, files)];
  const path = () => dice.path(names);
  const envelope = (...lines) => ['apply_patch', { patch: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') }];
  const calls = [
    (mark) => ['write_file', { path: path(), content: `x\n${mark}\n`, createDirectories: true }],
    (mark) => ['write_file', { path: path(), content: `x\n${mark}\n`, createDirectories: true }],
    (mark) => ['write_file', { path: path(), content: `${mark}\n`, append: dice.chance(0.5) }],
    (mark) => ['edit_file', { path: path(), old_string: 'x\n', new_string: `x\n${mark}\n` }],
    () => ['move_file', { source: path(), destination: path() }],
    () => ['move_file', { source: path(), destination: path() }],
    () => ['delete_file', { path: path() }],
    () => ['delete_path', { path: path(), recursive: dice.chance(0.5), dry_run: dice.chance(0.2) }],
    (mark) => envelope(`*** Add File: ${path()}`, `+${mark}`, `*** Delete File: ${path()}`),
    (mark) => envelope(`*** Update File: ${path()}`, `*** Move to: ${path()}`, `+${mark}`),
    (_, from = path(), to = path()) => [
      'apply_patch',
      { patch: `diff --git a/${from} b/${to}\nrename from ${from}\nrename to ${to}\n` },
    ],
    () => ['read_file', { path: path() }],
  ];
  // A message may suggest the names of other files, which are not ordered with the call.
  const comparable =
    (box) =>
    ({ data, error }) =>
      error?.details.reason ?? JSON.stringify(data).replaceAll(JSON.stringify(box.root).slice(1, -1), '');
  let successes = 0;
  for (let round = 0; round < BATCHES; round++) {
    const batch = Array.from({ length: 2 + dice.below(7) }, (_, index) => dice.pick(calls)(`${round}.${index}`));
    const actual = await Promise.all(batch.map((call) => together.call(...call)));
    const expected = [];
    for (const call of batch) expected.push(await inTurn.call(...call));
    assert.deepEqual(
      [actual.map(comparable(together)), snapshot(together.root)],
      [expected.map(comparable(inTurn)), snapshot(inTurn.root)],
      `batch ${round}: ${JSON.stringify(batch)}`,
    );
    successes += actual.filter(({ success }) => success).length;
  }
  assert.ok(successes > BATCHES / 2, `only ${successes} calls succeeded`);
});

test('a move through a link and a deletion of the folder never both take the files', unixOnly, async (t) => {
  for (let round = 0; round < 40; round++) {
    const box = sandbox(t, { alias: link('d'), 'd/keep/f': 'f' });
    const [moved] = await Promise.all([
      box.call('move_file', { source: 'alias/keep', destination: 'saved' }),
      box.ok(...DELETE),
    ]);
    assert.deepEqual(snapshot(box.root), { alias: link('d'), ...(moved.success && { saved: FOLDER, 'saved/f': 'f' }) });
  }
});

test('a patch of 1,100 files in as many folders needs few handles', unixOnly, (t) => {
  const names = Array.from({ length: 1100 }, (_, index) => `${index}/f`);
  const box = sandbox(t, Object.fromEntries(names.map((name) => [name, 'old\n'])));
  const patch = names.map((name) => `--- a/${name}\n+++ b/${name}\n@@ -1 +1 @@\n-old\n+newer\n`).join('');
  const { error } = inChild(box.context, `report(await call('apply_patch', ${JSON.stringify({ patch })}));`, {
    shell: 'ulimit -n 128',
  });
  assert.deepEqual([error, new Set(names.map((name) => box.read(name)))], [undefined, new Set(['newer\n'])]);
});

test('a huge patch is parsed off the JS thread, and keeps its turn', async (t) => {
  const box = sandbox(t);
  const [applying, reading] = [
    box.ok('apply_patch', { patch: `*** Begin Patch\n*** Add File: f\n${'+a line\n'.repeat(2e6)}*** End Patch` }),
    box.ok('read_file', { path: 'f', limit: 1 }),
  ];
  await applying;
  assert.equal((await reading).totalLines, 2e6 + 1);
});

test('a folder 10,000 deep is moved and deleted, and its move can be aborted', linuxOnly, (t) => {
  const box = sandbox(t);
  const outcomes = inChild(
    box.context,
    `
    process.chdir(context.cwd);
    for (let depth = 0; depth < 10_000; depth++) process.chdir(fs.mkdirSync('d') ?? 'd');
    process.chdir('/');
    const constraints = { fileAccessRules: await api.createMakaioIgnoreProvider()(context.cwd, [context.cwd]) };
    const move = { source: 'd', destination: 'e' };
    report([
      (await call('move_file', move, { constraints, signal: AbortSignal.timeout(10) })).error.code,
      (await call('move_file', move, { constraints })).success,
      (await call('delete_path', { path: 'e', recursive: true }, { constraints })).data.directories,
    ]);`,
    { shell: 'ulimit -n 256', timeout: 20_000 },
  );
  assert.deepEqual(outcomes, ['ABORTED', true, 10_000]);
});
