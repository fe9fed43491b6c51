import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';

const NAME = JSON.stringify('@makaio/tools-filesystem');

for (const [order, loading] of Object.entries({
  'require, then import': `const required = require(${NAME}), imported = await import(${NAME});`,
  'import, then require': `const imported = await import(${NAME}), required = require(${NAME});`,
})) {
  test(`${order} gives the very same exports`, () => {
    const source = `(async () => {
      ${loading}
      const same = Object.keys(required).filter((name) => required[name] === imported[name]);
      console.log(JSON.stringify([same.sort(), Object.keys(imported)]));
    })()`;
    const cwd = new URL('..', import.meta.url);
    const [same, all] = JSON.parse(execFileSync(process.execPath, ['-e', source], { cwd, encoding: 'utf8' }));
    assert.ok(all.includes('FilesystemError'));
    assert.deepEqual(same, all);
  });
}
