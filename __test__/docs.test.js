import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { entry } from './support/child.js';
import { committed } from './support/git.js';
import { sandbox, snapshot, tools } from './support/sandbox.js';

const repository = fileURLToPath(new URL('..', import.meta.url));
const pages = [
  'README.md',
  ...fs
    .readdirSync(join(repository, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page) => fs.readFileSync(join(repository, page), 'utf8');
const node = (args, options) => execFileSync(process.execPath, args, { encoding: 'utf8', ...options });

function project(t) {
  const box = sandbox(t, { 'README.md': '# Project\n', 'src/main.ts': '// TODO: start here\n' });
  return { box, git: committed(box.root) };
}

for (const page of pages) {
  test(`the examples in ${page} run, and its links lead somewhere`, (t) => {
    for (const [, code] of read(page).matchAll(/^```js\r?\n(.*?)^```/gms)) {
      const input = code
        .replace("'@makaio/tools-filesystem'", JSON.stringify(entry))
        .replace("'@makaio/services-core/tools'", JSON.stringify(import.meta.resolve('./support/registry.js')))
        .replace("'zod'", JSON.stringify(import.meta.resolve('zod')));
      const printed = node(['--input-type=module'], { input, cwd: project(t).box.root });
      const promised = [...code.matchAll(/^ *console\.log.* \/\/ (.*)$/gm)].map(([, text]) => text);
      assert.ok(promised.length > 0, code);
      for (const text of promised) assert.ok(printed.includes(text), `${text} is not in ${printed}`);
    }
    for (const [, target] of read(page).matchAll(/\]\(([^)#:]+)[)#]/g))
      assert.ok(fs.existsSync(join(repository, dirname(page), target)), target);
  });
}

test('the manual names every input of every tool', () => {
  const sections = read('docs/tools.md').split(/^### /m);
  for (const [name, { inputSchema }] of Object.entries(tools)) {
    const section = sections.find((text) => text.startsWith(name));
    for (const key of Object.keys(inputSchema.shape)) assert.match(section, new RegExp(`\\b${key}\\b`), name);
  }
});

test('the tour changes nothing', (t) => {
  const { box } = project(t);
  const before = snapshot(box.root);
  assert.match(
    node([join(repository, 'examples/tour.js'), box.root]),
    /\+# PROJECT.*On main.*PERMISSION_DENIED.*PERMISSION_DENIED/s,
  );
  assert.deepEqual(snapshot(box.root), before);
});

test('the worktree example needs no git, and leaves a sound repository', (t) => {
  const { box, git } = project(t);
  const printed = node([join(repository, 'examples/worktrees.js'), box.root, join(box.base, 'state')], {
    env: { ...process.env, PATH: '' },
  });
  assert.equal(printed, 'seen: plan-docs.md\napplied: plan-docs.md\napplied: plan-tests.md\napplied: plan-types.md\n');
  assert.deepEqual(
    [git('status', '-s'), git('branch'), git('fsck', '--strict')],
    ['?? plan-docs.md\n?? plan-tests.md\n?? plan-types.md\n', '* main\n', ''],
  );
});

test('the approval example changes a file only on a yes', (t) => {
  const { box } = project(t);
  for (const [input, word] of [
    ['n\n', 'TODO'],
    ['y\n', 'DONE'],
  ]) {
    node([join(repository, 'examples/approval.js'), box.root, 'TODO', 'DONE'], { input });
    assert.equal(box.read('src/main.ts'), `// ${word}: start here\n`);
  }
});

test('the undo example keeps the later line, and leaves the folder as it was', (t) => {
  const { box } = project(t);
  const before = snapshot(box.root);
  const env = { ...process.env, PATH: '', MAKAIO_FS_STATE_DIR: join(box.base, 'state') };
  const printed = node([join(repository, 'examples/undo.js'), box.root], { env });
  assert.match(printed, /-one\n\+ONE\n.*\none\ntwo\nthree\nfour, by the user\n/s);
  assert.deepEqual(snapshot(box.root), before);
});
