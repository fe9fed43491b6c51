// Random changes with checkpoints, restores and undos in between, held against a plain record of the disk.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { exactly } from './support/checkpoints.js';
import { committed } from './support/git.js';
import { random } from './support/random.js';
import { callsIn, linuxOnly, opened, sandbox } from './support/sandbox.js';

const STEPS = Number(process.env.CHECKPOINT_STEPS ?? 300);
const NAMES = ['a', 'b', 'src', 'build', 'x.log', 'caf\xe9', '.hid', 'nested', '.env'];
const RULES = ['*.log', 'build', 'b'];
const FILES = {
  a: 'a\n',
  'src/b': 'one\r\ntwo\r\n',
  'x.log': 'log\n',
  'build/a': 'built\n',
  'nested/x.log': 'inner\n',
};
const TRACKED = Object.keys(FILES);

/** Each returns the workspace's folder, the paths that git tracks, and whether `nested` is a repository. */
const SETUPS = {
  'no repository': ({ root }) => ({ root, tracked: [] }),
  'a repository': ({ root }) => committed(root) && { root, tracked: TRACKED },
  'a live index': ({ root }) => committed(root) && { root, tracked: TRACKED, isLive: true },
  'a linked worktree'({ root, base }) {
    committed(root)('worktree', 'add', '-q', join(base, 'linked'));
    return { root: join(base, 'linked'), tracked: TRACKED };
  },
  'a nested repository'({ root }) {
    committed(join(root, 'nested'));
    committed(root);
    return { root, tracked: [...TRACKED, 'nested'], hasNested: true };
  },
  autocrlf({ root }) {
    committed(root)('config', 'core.autocrlf', 'true');
    return { root, tracked: TRACKED };
  },
};

const isWithin = (path, top) => path === top || path.startsWith(`${top}/`);

/** The disk, and the topmost paths on it that a checkpoint must leave out. */
function record({ root, tracked, hasNested }) {
  const disk = exactly(root);
  const isIgnored = (path) =>
    path.split('/').some((name, depth, names) => {
      const top = hasNested && names[0] === 'nested' && depth > 0 ? 1 : 0;
      const files = names.slice(top, depth + 1).map((_, at) => [...names.slice(0, top + at), '.gitignore'].join('/'));
      const rules = files.flatMap((file) => /^file \d+ (.*)/s.exec(disk.get(file) ?? '')?.[1].split('\n') ?? []);
      const isAboveNested = hasNested && names[0] === 'nested' && depth === 0;
      return !isAboveNested && (rules.includes(name) || (name === 'x.log' && rules.includes('*.log')));
    });
  const isTracked = (path) =>
    tracked.some((name) => name === path || (isWithin(name, path) && disk.get(path).startsWith('folder')));
  const isLeftOut = (path) => /(^|\/)\.(git|env)$/.test(path) || (isIgnored(path) && !isTracked(path));
  return { disk, omitted: [...disk.keys()].filter(isLeftOut) };
}

/** Checks that what either side left out is as it was, and that the rest is as `expected` says. */
function check(root, was, others, expected) {
  const now = exactly(root);
  const omitted = [was, ...others].flatMap((state) => state.omitted);
  for (const path of new Set([was.disk, now, ...others.map(({ disk }) => disk)].flatMap((disk) => [...disk.keys()]))) {
    const holdsOmitted = omitted.some((inner) => inner !== path && isWithin(inner, path) && was.disk.has(inner));
    if (omitted.some((top) => isWithin(path, top)))
      assert.equal(now.get(path), was.disk.get(path), `${path} was touched`);
    else if (holdsOmitted) assert.match(now.get(path), /^folder/, path);
    else expected(path, now.get(path));
  }
}

for (const [seed, [name, setUp]] of Object.entries(SETUPS).entries()) {
  test(`restores and undos match the record, with ${name}`, linuxOnly, async (t) => {
    const box = sandbox(t, FILES);
    const setup = setUp(box);
    const { root } = setup;
    const workspace = await opened(t, root, { stateRoot: join(box.base, 'state') });
    if (setup.isLive) await workspace.index();
    const { call } = callsIn(workspace.context);
    const { below, pick, chance, many, path, text } = random(seed);
    const at = (relative) => Buffer.from(`${root}/${relative}`, 'latin1');
    const saved = [];

    /** A free path with only folders above it. Git's own folders stay. */
    function cleared(relative = path(NAMES)) {
      if (relative === 'nested') return cleared();
      for (const above of relative.split('/').map((_, depth, names) => names.slice(0, depth).join('/'))) {
        if (fs.lstatSync(at(above), { throwIfNoEntry: false })?.isDirectory()) continue;
        fs.rmSync(at(above), { force: true });
        fs.mkdirSync(at(above));
      }
      fs.rmSync(at(relative), { recursive: true, force: true });
      return at(relative);
    }
    function existing(kind, change) {
      const paths = [...exactly(root)].filter(([path, value]) => value.startsWith(kind) && !path.includes('.git'));
      if (paths.length > 0) change(at(pick(paths)[0]));
    }
    async function restore({ id, state }) {
      const was = record(setup);
      const { redo } = await workspace.restore(id);
      check(root, was, [state], (path, found) => assert.equal(found, state.disk.get(path), path));
      return { id: redo, state: was };
    }
    async function undo(from, to) {
      const was = record(setup);
      const outcome = await workspace
        .undo(from.id, to.id)
        .catch((error) => assert.equal(error.reason, 'conflict', error));
      if (!outcome) return assert.deepEqual(exactly(root), was.disk);
      check(root, was, [], (path, found) => {
        const [before, after, earlier] = [from.state, to.state, was].map(({ disk }) => disk.get(path));
        const isOmitted = [from, to].some(({ state }) => state.omitted.some((top) => isWithin(path, top)));
        if (found?.startsWith('folder') || earlier?.startsWith('folder')) return;
        if (before === after || isOmitted) assert.equal(found, earlier, path);
        else if (earlier === after) assert.equal(found, before, path);
      });
      return { id: outcome.redo, state: was };
    }

    const changes = [
      () => fs.writeFileSync(cleared(), text()),
      () => fs.symlinkSync(pick(['a', 'src', '../outside', 'none']), cleared()),
      () => fs.mkdirSync(cleared()),
      () => cleared(),
      () => existing('file', (file) => fs.appendFileSync(file, text(2))),
      () => existing('file', (file) => fs.writeFileSync(file, fs.readFileSync(file).reverse())),
      () => existing('file', (file) => fs.chmodSync(file, pick([0o600, 0o644, 0o666, 0o755]))),
      () => existing('folder', (folder) => fs.chmodSync(folder, pick([0o700, 0o755, 0o777]))),
      () =>
        fs.writeFileSync(cleared(`${pick(['', 'src/', 'nested/'])}.gitignore`), many(2, () => pick(RULES)).join('\n')),
      () => call('write_file', { path: path(NAMES), content: text(), createDirectories: true }),
      () => call('move_file', { source: path(NAMES), destination: path(NAMES) }),
      () => call('delete_path', { path: path(NAMES), recursive: true }),
    ];
    let takenBack = 0;
    for (let step = 0; step < STEPS; step++) {
      if (chance(0.7)) await pick(changes)();
      else if (saved.length < 2 || chance(0.4))
        saved.push({ id: (await workspace.checkpoint()).id, state: record(setup) });
      else {
        const first = Math.max(0, saved.length - 2 - below(3));
        const redo = await (chance(0.5) ? restore(pick(saved)) : undo(saved[first], saved[first + 1]));
        if (redo) saved.push(chance(0.5) ? await restore(redo) : redo);
        if (redo) takenBack++;
        if (saved.length > 12) await workspace.forget(saved.splice(below(saved.length), 1)[0].id);
      }
    }
    assert.ok(takenBack > STEPS / 20);
  });
}
