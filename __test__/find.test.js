import assert from 'node:assert/strict';
import { relative } from 'node:path';
import { test } from 'node:test';
import { random } from './support/random.js';
import { opened, sandbox } from './support/sandbox.js';

const filesOf = (names) => Object.fromEntries(names.split(' ').map((name) => [name, '']));

async function found(box, query, more) {
  const { paths } = await box.ok('find_files', { query, ...more });
  return paths.map((path) => relative(box.root, path).replaceAll('\\', '/'));
}

test('the best match comes first, for a name, a fragment, several words or a typo', async (t) => {
  const box = sandbox(
    t,
    filesOf(
      'README.md docs/readme-old.md src/user/UserController.ts src/user/index.ts src/order/index.ts src/scheduler.rs src/schedule/helper.rs cafe\u0301/日本語.md',
    ),
  );
  for (const [query, best] of [
    ['readme', 'README.md'],
    ['usrctrl', 'src/user/UserController.ts'],
    ['index order', 'src/order/index.ts'],
    ['user/index', 'src/user/index.ts'],
    ['./src\\order\\index.ts', 'src/order/index.ts'],
    ['schedluer', 'src/scheduler.rs'],
    ['controler.ts', 'src/user/UserController.ts'],
    ['scheduxer.rs', 'src/scheduler.rs'],
    ['caf\u00E9 日語', 'cafe\u0301/日本語.md'],
  ])
    assert.equal((await found(box, query))[0], best, query);
  assert.deepEqual(await found(box, 'order', { type: 'directory' }), ['src/order']);
  assert.deepEqual(await found(box, 'index', { path: 'src/user' }), ['src/user/index.ts']);
  assert.deepEqual(await found(box, 'qqq'), []);
  await box.fails('find_files', { query: 'x'.repeat(300) }, 'invalid_pattern');
});

test('it counts every match, and leaves out what is ignored or denied', async (t) => {
  const many = Array.from({ length: 30 }, (_, at) => `key${at}`).join(' ');
  const box = await sandbox(t, { ...filesOf(`${many} key.pem out/key`), '.gitignore': 'out' }).withRules();
  const { paths, totalMatches, truncated } = await box.ok('find_files', { query: 'key' });
  assert.deepEqual([paths.length, totalMatches, truncated], [20, 30, true]);
  assert.deepEqual(await found(box, 'key', { include_ignored: true, limit: 1 }), ['out/key']);
});

test('a short page is the start of the whole ranking, with or without an index', async (t) => {
  const dice = random(9);
  const word = (most) => [dice.pick([...'abc']), ...dice.many(most, () => dice.pick([...'abcde_1é']))].join('');
  const box = sandbox(
    t,
    dice.tree(
      900,
      () => '',
      Array.from({ length: 60 }, () => word(7)),
    ),
  );
  const queries = Array.from({ length: 150 }, () => word(5) + dice.pick(['', '', ` ${word(2)}`, `/${word(3)}`]));
  const whole = await Promise.all(queries.map((query) => found(box, query, { limit: 1000 })));
  assert.ok(whole.filter((paths) => paths.length > 5).length > 50);
  await (await opened(t, box.root)).index();
  for (const [at, query] of queries.entries()) {
    assert.deepEqual(await found(box, query, { limit: 1000 }), whole[at], query);
    assert.deepEqual(await found(box, query, { limit: 5 }), whole[at].slice(0, 5), query);
  }
});

test('a path is found as it is pasted, and a typed prefix comes first', async (t) => {
  const names = ['src/main.rs', 'src/other.rs', 'docs/api.md', 'vendor/x/docs/a.md'];
  const box = sandbox(t, Object.fromEntries(names.map((name) => [name, ''])));
  const best = async (query) => (await box.ok('find_files', { query })).paths[0];
  const pasted = [
    'main.rs:45',
    'src/main.rs:10:5',
    'main.rs#L3-L9',
    'main.rs(10,5):',
    box.path('src/main.rs'),
    `${box.path('src/main.rs')}:7`,
  ];
  for (const query of pasted) assert.equal(await best(query), box.path('src/main.rs'), query);
  assert.equal(await best('docs/a'), box.path('docs/api.md'));
});
