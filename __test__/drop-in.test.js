import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import * as api from '@makaio/tools-filesystem';
import { z } from 'zod';
import { random } from './support/random.js';
import { reference } from './support/reference.js';
import { ToolRegistry } from './support/registry.js';
import { FOLDER, link, plant, sandbox, snapshot, tools, unixOnly } from './support/sandbox.js';

const readJson = (path) => JSON.parse(fs.readFileSync(new URL(path, import.meta.url)));

test('the original tools keep their schemas and annotations', () => {
  const bare = (schema) =>
    JSON.parse(
      JSON.stringify(z.toJSONSchema(schema), (key, value) =>
        ['$schema', 'description'].includes(key) ? undefined : value,
      ),
    );
  for (const [name, original] of Object.entries(readJson('support/original-schemas.json'))) {
    const { metadata, inputSchema, outputSchema } = tools[name];
    assert.deepEqual(
      { annotations: metadata.annotations, input: bare(inputSchema), output: bare(outputSchema) },
      original,
    );
  }
});

test('toolsets hold the tools that they should', () => {
  const { version } = readJson('../package.json');
  const listed = new ToolRegistry().register(api.filesystemToolset).list();
  assert.deepEqual(
    listed.map(({ name }) => name),
    Object.keys(tools),
  );
  assert.deepEqual(
    [api.filesystemToolset.metadata.name, api.filesystemToolset.metadata.version],
    ['filesystem', version],
  );
  assert.equal(api.readOnlyFilesystemToolset.metadata.name, 'filesystem-read-only');
  const readOnly = listed.filter(({ annotations }) => annotations.readOnly).map(({ name }) => name);
  assert.deepEqual(Object.keys(api.readOnlyFilesystemToolset.tools), readOnly);
  assert.deepEqual(Object.keys(api.createFilesystemToolset({ tools: ['delete_file'] }).tools), ['delete_file']);
  assert.throws(() => api.createFilesystemToolset({ tools: ['toString'] }), /No tool is named toString/);
  assert.equal({ ...tools.read_file }.inputSchema, tools.read_file.inputSchema);
});

test('extractToolFilePath finds the target of a call', () => {
  const extract = (name, args) => api.extractToolFilePath(name, args, resolve('/w'));
  assert.equal(extract('Edit', { path: '', file_path: 'a/../b' }), resolve('/w/b'));
  assert.equal(extract('read_file', { path: '/x', file_path: 'y' }), resolve('/x'));
  assert.equal(extract('read_page', { path: 'p' }), resolve('/w/p'));
  assert.equal(extract('Glob', { pattern: '*', path: 'g' }), resolve('/w/g'));
  assert.equal(extract('Grep', { pattern: 'x', path: 'g' }), resolve('/w/g'));
  assert.equal(extract('NotebookEdit', { notebook_path: 'n.ipynb' }), resolve('/w/n.ipynb'));
  assert.deepEqual(api.extractToolFilePaths('NotebookEdit', { notebook_path: 'n' }, resolve('/w')), [resolve('/w/n')]);
  for (const [name, args] of [
    [undefined, { path: 'y' }],
    ['Grep', { pattern: 'x' }],
    ['delete_file', { file_path: 'y' }],
    ['Bash', { path: 'y' }],
    ['Read', null],
    ['Read', { path: 1 }],
  ]) {
    assert.equal(extract(name, args), null);
  }
});

test('refusals hold the phrases that Makaio looks for', unixOnly, async (t) => {
  const box = sandbox(t, {
    '.makaioignore': 'private',
    '.env': '',
    private: '',
    folder: FOLDER,
    alias: link('folder'),
  });
  plant(box.base, { global: 'everywhere', 'R/everywhere': '' });
  for (const [name, more] of [['read_file'], ['write_file', { content: '' }], ['list_directory'], ['delete_file']]) {
    await box.fails(name, { path: '../outside/secret', ...more }, 'PERMISSION_DENIED', /outside allowed directories/);
    for (const ruled of await box.withEachKindOfRules(join(box.base, 'global')))
      for (const path of ['.env', 'private', 'everywhere'])
        await ruled.fails(name, { path, ...more }, 'PERMISSION_DENIED', /\.makaioignore/);
  }
  for (const path of ['folder', 'alias'])
    await box.fails('delete_file', { path }, 'VALIDATION_FAILED', /Path is not a regular file/);
});

function randomCall(dice, known) {
  const path = dice.chance(0.7) ? dice.pick(known) : dice.pick([dice.path(), '.', `x/../${dice.pick(known)}/`]);
  const flag = () => dice.maybe(() => dice.chance(0.6));
  return dice.pick([
    () => [
      'read_file',
      {
        path,
        encoding: dice.pick([undefined, 'utf-8', 'base64']),
        offset: dice.maybe(() => dice.below(14)),
        limit: dice.maybe(() => 1 + dice.below(14)),
      },
    ],
    () => ['write_file', { path, content: dice.text(), createDirectories: flag(), append: flag() }],
    () => ['delete_file', { path }],
    () => [
      'list_directory',
      {
        path: dice.pick([path, '.']),
        recursive: flag(),
        includeHidden: flag(),
        pattern: dice.maybe(() => dice.pick(['*.txt', 'a*', '?', 'É*', 'x(1)', '*.?', '', '[a]', 'a\\*'])),
      },
    ],
  ])();
}

test('random calls on random trees match plain node:fs, directly and through a registry', unixOnly, async (t) => {
  const registry = new ToolRegistry(api.createMakaioIgnoreProvider({ globalIgnorePath: null })).register(
    api.filesystemToolset,
  );
  for (let seed = 0; seed < 40; seed++) {
    const dice = random(seed);
    const files = dice.tree(40, () =>
      dice.pick([
        dice.text(),
        dice.text(),
        `\uFEFF${dice.text()}`,
        FOLDER,
        Buffer.concat([Buffer.from('x'), dice.bytes(9)]),
      ]),
    );
    Object.assign(files, { kept: FOLDER, 'kept/f': 'f\n', alias: link('kept/f'), door: link('kept') });
    const box = sandbox(t, files);
    const twin = join(box.base, 'twin');
    plant(twin, files);
    for (let step = 0; step < 80; step++) {
      const [name, input] = randomCall(dice, [...Object.keys(files), 'door/f']);
      const result = await (seed % 2
        ? box.call(name, input)
        : registry.execute(name, input, { contextOverrides: box.context }));
      const expected = JSON.parse(JSON.stringify(reference(name, input, twin)).replaceAll(twin, box.root));
      assert.deepEqual(result.data ?? result.error.code, expected, `seed ${seed}: ${name} ${JSON.stringify(input)}`);
    }
    assert.deepEqual(snapshot(box.root), snapshot(twin));
  }
});

test('a listing sorts any names as localeCompare does', unixOnly, async (t) => {
  const dice = random(1);
  const letters = [..."aAbzZ019 _-.,;'!@#$%^&()[]{}+=~`éÉèßøñçжЖ日本😀"];
  const names = Array.from(
    { length: 600 },
    (_, index) => `${index % 7}/${dice.pick(letters)}${dice.many(20, () => dice.pick(letters)).join('')}x`,
  );
  const box = sandbox(t, Object.fromEntries(names.map((name) => [name, ''])));
  const input = { path: '.', recursive: true, includeHidden: true };
  assert.deepEqual(await box.ok('list_directory', input), reference('list_directory', input, box.root));
});
