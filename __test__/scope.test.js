import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { inChild } from './support/child.js';
import { FOLDER, link, plant, sandbox, snapshot, unixOnly } from './support/sandbox.js';

const EVERY_ACCESS = [
  ['read_file', {}],
  ['list_directory', {}],
  ['delete_file', {}],
  ['write_file', { content: 'x', createDirectories: true }],
];

test('a path outside gets one answer, whether or not it exists', async (t) => {
  const box = sandbox(t, {}, 'app');
  const paths = ['../app-old/x', join(box.base, 'app-old', 'x'), '../app/../app-old/x', '../app-old/x/y', '..'];
  const answers = () =>
    Promise.all(
      paths.flatMap((path) => EVERY_ACCESS.map(([name, rest]) => box.fails(name, { path, ...rest }, 'outside_scope'))),
    );
  const absent = await answers();
  plant(box.base, { 'app-old/x': 'x' });
  assert.deepEqual(await answers(), absent);
});

test('links cannot leave the scope', unixOnly, async (t) => {
  const box = sandbox(t, {
    out: link('../outside'),
    d: link('../outside/n'),
    hop: link('out/secret'),
    f: 'f',
    probe: link('../outside/../R/f'),
    loop: link('loop'),
  });
  plant(box.root, { absolute: link(join(box.outside, 'secret')) });
  const before = snapshot(box.base);
  for (const path of ['out/secret', 'out/new/x', 'd', 'hop', 'absolute', 'probe']) {
    await box.fails('read_file', { path }, 'outside_scope');
    await box.fails('write_file', { path, content: 'x', createDirectories: true }, 'outside_scope');
  }
  await box.fails('delete_file', { path: 'out/secret' }, 'outside_scope');
  await box.fails('list_directory', { path: 'out' }, 'outside_scope');
  await box.fails('read_file', { path: 'loop' }, 'EXECUTION_ERROR', /links/);
  assert.deepEqual(
    (await box.ok('list_directory', { path: '.', recursive: true })).entries.map(({ name }) => name),
    ['f', 'loop'],
  );
  assert.deepEqual(snapshot(box.base), before);
});

test('links that stay in scope are followed, and results show the given path', unixOnly, async (t) => {
  const box = sandbox(t, {
    'a/f': 'inner',
    up: link('../R/a/../a'),
    other: link('../outside'),
    dangling: link('a/new'),
  });
  plant(box.base, { 'R/absolute': link(box.path('a/f')), door: link('R') });
  assert.equal((await box.ok('read_file', { path: 'up/f' })).path, box.path('up/f'));
  assert.equal((await box.ok('read_file', { path: 'absolute' })).content, 'inner');
  assert.equal((await box.ok('write_file', { path: 'dangling', content: 'made' })).created, true);
  assert.equal(box.read('a/new'), 'made');
  assert.equal(
    (await box.with({ allowedDirectories: [box.root, box.outside] }).ok('read_file', { path: 'other/secret' })).content,
    'SECRET',
  );
  const door = join(box.base, 'door');
  for (const root of [`${box.root}/`, door, '.']) {
    for (const cwd of [box.root, door])
      await box.with({ allowedDirectories: ['/absent', root] }, { cwd }).ok('read_file', { path: 'a/f' });
  }
});

test('a root that does not exist can be made, but nothing above it', async (t) => {
  const box = sandbox(t).with({ allowedDirectories: ['new', 'deep/root'] });
  await box.ok('write_file', { path: 'new/a/f', content: '', createDirectories: true });
  await box.fails('write_file', { path: 'deep/root/f', content: '', createDirectories: true }, 'RESOURCE_NOT_FOUND');
  assert.deepEqual(fs.readdirSync(box.root), ['new']);
});

test('no list allows all; an empty or malformed one denies all', async (t) => {
  const box = sandbox(t, { f: '' });
  await box.with({ allowedDirectories: undefined }).ok('read_file', { path: '../outside/secret' });
  for (const allowedDirectories of [[], null, box.root, {}, [box.root, 1], [''], [`${box.root}\0`], Array(1), 0]) {
    await box.with({ allowedDirectories }).fails('read_file', { path: 'f' }, 'PERMISSION_DENIED');
    await box
      .with({ fileAccessRules: { allowedDirectories, isDenied: () => false } })
      .fails('read_file', { path: 'f' }, 'PERMISSION_DENIED');
  }
  for (const fileAccessRules of [null, {}, 'rules', Promise.resolve({ isDenied: () => false })]) {
    await box.with({ fileAccessRules }).fails('read_file', { path: 'f' }, 'PERMISSION_DENIED');
  }
  const replaced = box.with({ fileAccessRules: { allowedDirectories: [box.outside], isDenied: () => false } });
  await replaced.ok('read_file', { path: '../outside/secret' });
  await replaced.fails('read_file', { path: 'f' }, 'outside_scope');
});

test('git metadata and rule files cannot be changed in a scope', unixOnly, async (t) => {
  const box = sandbox(t, {
    '.git/config': 'c',
    '.makaioignore': '',
    meta: link('.git'),
    rules: link('.makaioignore'),
    sub: FOLDER,
  });
  const before = snapshot(box.root);
  for (const path of [
    '.git/config',
    '.git/hooks/pre-commit',
    'sub/.GiT',
    'meta/config',
    'rules',
    'sub/.MakaioIgnore',
  ]) {
    await box.fails('write_file', { path, content: 'x', createDirectories: true }, 'protected_path');
  }
  await box.fails('delete_file', { path: '.makaioignore' }, 'protected_path');
  assert.deepEqual(snapshot(box.root), before);
  await box.ok('read_file', { path: '.git/config' });
  await box.ok('write_file', { path: '.gitignore', content: '' });
  await box.with({ allowedDirectories: undefined }).ok('write_file', { path: '.git/config', content: '' });
});

const SWAP_FOREVER = `
  const { renameSync } = require('node:fs');
  for (const end = Date.now() + 120_000; Date.now() < end; ) {
    for (const name of ['folder', 'link']) {
      renameSync(name, 'swapped');
      for (let spin = Math.random() * 20_000; spin > 0; spin--);
      renameSync('swapped', name);
    }
  }`;

for (const [how, env] of [
  ['with', {}],
  ['without', { MAKAIO_FS_NO_OPENAT2: '1' }],
]) {
  test(`100,000 calls stay inside while a folder is swapped for a link, ${how} openat2`, unixOnly, async (t) => {
    const box = sandbox(t, { 'folder/secret': 'inside', link: link('../outside') });
    plant(box.outside, { telltale: '' });
    const swapper = spawn(process.execPath, ['-e', SWAP_FOREVER], { cwd: box.root });
    try {
      const outcomes = inChild(
        box.context,
        `
        const outcomes = {};
        const count = (outcome) => { outcomes[outcome] = (outcomes[outcome] ?? 0) + 1; };
        await Promise.all(Array.from({ length: 8 }, async (_, lane) => {
          for (let round = 0; round < 6250; round++) {
            const read = await call('read_file', { path: 'swapped/secret' });
            count(read.data?.content ?? read.error.details.reason);
            await call('write_file', { path: round % 2 ? 'swapped/secret' : 'swapped/new' + lane, content: 'inside' });
            if (round % 50 === 0) {
              const { data } = await call('list_directory', { path: '.', recursive: true });
              if (data.entries.some(({ name }) => name === 'telltale')) count('listed outside');
            }
          }
        }));
        report(outcomes);`,
        { env },
      );
      assert.ok(outcomes.inside > 100 && outcomes.outside_scope > 100, JSON.stringify(outcomes));
      assert.deepEqual([outcomes.SECRET, outcomes['listed outside']], [undefined, undefined]);
      assert.deepEqual(snapshot(box.outside), { secret: 'SECRET', telltale: '' });
    } finally {
      swapper.kill();
      await once(swapper, 'exit');
    }
  });
}
