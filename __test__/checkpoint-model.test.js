// Random turns with checkpoints, restores and undos in between, held against a plain record of the disk.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { exactly, filesIn } from './support/checkpoints.js';
import { MINUTE, skipTime } from './support/clock.js';
import { committed, gitIn } from './support/git.js';
import { random } from './support/random.js';
import { callsIn, linuxOnly, opened, plant, sandbox } from './support/sandbox.js';
import {
  contentOf,
  folderOf,
  isDenied,
  isFolder,
  isWithin,
  MAX_FILE_SIZE,
  RULES,
  record,
} from './support/workspace-model.js';

const STEPS = Number(process.env.CHECKPOINT_STEPS ?? 400);
const NAMES = ['a', 'b', 'src', 'build', 'x.log', 'caf\xe9', '.hid', 'nested', '.env'];
const FILES = {
  a: 'a\n',
  'src/b': 'one\r\ntwo\r\n',
  'x.log': 'log\n',
  'build/a': 'built\n',
  'nested/x.log': 'inner\n',
  story: Array.from({ length: 40 }, (_, at) => `line ${at}\n`).join(''),
};

/** Each returns the workspace's folder, and its git if it has one. */
const SETUPS = {
  'no repository': ({ root }) => ({ root }),
  'a repository': ({ root }) => ({ root, git: committed(root) }),
  'a live index': ({ root }) => ({ root, git: committed(root), isLive: true }),
  'a linked worktree'({ root, base }) {
    committed(root)('worktree', 'add', '-q', join(base, 'linked'));
    return { root: join(base, 'linked'), git: gitIn(join(base, 'linked')) };
  },
  'a nested repository'({ root }) {
    committed(join(root, 'nested'));
    return { root, git: committed(root), hasNested: true };
  },
  autocrlf({ root }) {
    const git = committed(root);
    git('config', 'core.autocrlf', 'true');
    return { root, git };
  },
};

const named = ({ path, bytesBase64 }) =>
  (bytesBase64 ? Buffer.from(bytesBase64, 'base64') : Buffer.from(path)).toString('latin1');
const listedIn = (skipped) => (path) => skipped.some((top) => isWithin(path, top));
const pathsOf = (...states) => new Set(states.flatMap(({ disk }) => [...disk.keys()]));

/** What the checkpoint `then` captured is back, unless a folder that must stay has its name. */
function checkBroughtBack(then, was, now, skipped, isWanted = then.captures) {
  for (const [path, value] of [...then.disk].filter(([path]) => isWanted(path))) {
    const isBlocked = !isFolder(value) && isFolder(was.disk.get(path)) && skipped.includes(path);
    assert.equal(now.disk.get(path), isBlocked ? was.disk.get(path) : value, `${path} is not back`);
  }
}

/** Nothing went that the checkpoint cannot account for, and nothing stayed without a word. */
function checkAccountedFor(then, was, now, skipped, spared) {
  const isListed = listedIn(skipped);
  const older = [...then.files].filter(([path]) => then.omits(path)).map(([, file]) => file);
  for (const [path, { id, written }] of was.files) {
    const isOlder = older.some((file) => file.id === id);
    const isOwnIgnoreFile = path.endsWith('.gitignore') && (folderOf(path) === '' || then.captures(folderOf(path)));
    const stays = now.disk.get(path) === was.disk.get(path);
    if (isOlder && !stays && was.disk.get(path) !== then.disk.get(path)) {
      const [aside] = [...now.files].find(([, file]) => file.written === written) ?? [];
      assert.ok(then.captures(path) && skipped.includes(aside), `${path} is older than the checkpoint, and is lost`);
    }
    if (then.omits(path) || (was.omits(path) && !then.captures(path) && !isOwnIgnoreFile))
      assert.ok(stays, `${path} was not captured, and was touched`);
    if (then.captures(path) || then.omits(path) || !stays) continue;
    assert.ok(isListed(path) || isDenied(path) || (was.omits(path) && now.omits(path)), `${path} stays in silence`);
    const mayStay =
      isOlder || was.omits(path) || listedIn(spared)(path) || older.some((file) => file.written === written);
    assert.ok(mayStay, `${path} is the turn's own, and stays`);
  }
  for (const path of [...now.files.keys()].filter((path) => !was.files.has(path)))
    assert.ok(then.captures(path) || skipped.includes(path), `${path} came from nowhere`);
}

/** For each file that a turn changed: what an undo must leave, `CLASH`, or nothing where the model cannot say. */
const CLASH = Symbol('clash');
function expectedOfUndo(from, to, was, merge) {
  const expected = new Map();
  let isCertain = true;
  for (const path of pathsOf(from, to)) {
    const [before, after, now] = [from, to, was].map(({ disk }) => disk.get(path));
    const isOmitted = [from, to, was].some(({ omits }) => omits(path));
    if (before === after) {
      // A folder that has gone since comes back with what the turn deleted from it.
      if (!isFolder(now ?? before) && !isOmitted) expected.set(path, now);
      continue;
    }
    const above = path.split('/').map((_, depth, names) => was.disk.get(names.slice(0, depth).join('/')));
    const texts = [now, after, before].map(contentOf);
    const modes = new Set([now, after, before].map((value) => value?.split(' ')[1]));
    const isOlder = [...from.files].some(([other, { id }]) => from.omits(other) && id === was.files.get(path)?.id);
    if (isOmitted || isOlder || [before, after, now].some(isFolder) || above.some((value) => value && !isFolder(value)))
      isCertain = false;
    else if (now === after || now === before) expected.set(path, before);
    else if (texts.includes(undefined)) expected.set(path, CLASH);
    else if (modes.size > 1 || path !== 'story') isCertain = false;
    else expected.set(path, merge(texts) === null ? CLASH : `file ${[...modes]} ${merge(texts)}`);
  }
  return { expected, isCertain };
}

for (const [number, [name, setUp]] of Object.entries(SETUPS).entries()) {
  test(`restores and undos keep their word, with ${name}`, linuxOnly, async (t) => {
    const box = sandbox(t, FILES);
    const { root, git, isLive, hasNested } = setUp(box);
    const setup = { root, hasNested, outerRules: {}, tracked: git ? [...Object.keys(FILES), 'nested'] : [] };
    if (!hasNested) setup.tracked = setup.tracked.filter((path) => path !== 'nested');
    const options = { stateRoot: join(box.base, 'state'), checkpoints: { maxFileSize: MAX_FILE_SIZE } };
    const workspace = await opened(t, root, options);
    if (isLive) await workspace.index();
    const { call } = callsIn(workspace.context);
    const { below, pick, chance, many, path, text } = random(number + Number(process.env.CHECKPOINT_SEED ?? 0));
    const at = (relative) => Buffer.from(`${root}/${relative}`, 'latin1');
    const [saved, spared, counts] = [[], [], { restores: 0, merges: 0, clashes: 0 }];

    /** A free path with only folders above it. A nested repository stays. */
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
      const isFree = (path) => !path.endsWith('.gitignore') && path !== 'story' && path !== 'nested';
      const paths = [...exactly(root, { skip: ['.git'] })].filter(
        ([path, value]) => value.startsWith(kind) && isFree(path),
      );
      const [chosen] = pick(paths) ?? [];
      if (chosen) change(at(chosen), chosen);
    }
    function move(from, relative) {
      const to = path(NAMES);
      if (isWithin(to, relative) || isWithin(relative, to) || to === 'nested') return;
      try {
        fs.renameSync(from, cleared(to));
      } catch (error) {
        // An overlay cannot rename a folder of its lower layer.
        assert.equal(error.code, 'EXDEV');
      }
    }
    function editStory() {
      const lines = fs.readFileSync(at('story'), 'latin1').split('\n');
      lines[below(40)] = `edit ${below(1e6)}`;
      fs.writeFileSync(at('story'), lines.join('\n'));
    }
    function merge([now, after, before]) {
      plant(box.outside, { now, after, before });
      const merged = gitIn(box.outside)('merge-file', '-p', 'now', 'after', 'before', { mayFail: true });
      return merged.includes('<<<<<<<') ? null : merged;
    }
    const rules = () => many(2, () => pick(chance(0.2) ? RULES : RULES.slice(0, -1)));
    const gitFolder = git && box.path('.git');
    const inGit = [
      () => {
        setup.outerRules.info = rules();
        plant(gitFolder, { 'info/exclude': setup.outerRules.info.join('\n') });
      },
      () => {
        setup.outerRules.user = rules();
        plant(box.base, { excludes: setup.outerRules.user.join('\n') });
        git('config', 'core.excludesFile', join(box.base, 'excludes'));
      },
      () => {
        const gone = pick(setup.tracked.filter((path) => !path.startsWith('nested') && path !== 'story'));
        if (gone) git('update-index', '--force-remove', gone);
        setup.tracked = setup.tracked.filter((path) => path !== gone);
      },
      () => {
        const file = join(gitFolder, 'objects', pick(filesIn(join(gitFolder, 'objects'))));
        fs.chmodSync(file, 0o644);
        fs.writeFileSync(file, 'overwritten in place', { flag: 'r+' });
      },
    ];
    const changes = [
      () => fs.writeFileSync(cleared(), text()),
      () => fs.writeFileSync(cleared(), `unique ${below(1e9)}`),
      () => fs.symlinkSync(pick(['a', 'src', '../outside', 'none']), cleared()),
      () => fs.mkdirSync(cleared()),
      () => cleared(),
      () => existing('file', (file) => fs.appendFileSync(file, text(2))),
      () => existing('file', (file) => fs.appendFileSync(file, 'x'.repeat(MAX_FILE_SIZE))),
      () => existing('file', (file) => fs.truncateSync(file, 2)),
      () =>
        existing('file', (file) => {
          const { atime, mtime } = fs.statSync(file);
          fs.writeFileSync(file, fs.readFileSync(file).reverse());
          fs.utimesSync(file, atime, mtime);
        }),
      () => existing('file', (file) => fs.chmodSync(file, pick([0o600, 0o644, 0o666, 0o755]))),
      () => existing('folder', (folder) => fs.chmodSync(folder, pick([0o700, 0o755, 0o777]))),
      () => existing('', move),
      () => existing('file', move),
      () => fs.writeFileSync(cleared(`${pick(['', 'src/', 'nested/'])}.gitignore`), rules().join('\n')),
      () => cleared(`${pick(['', 'src/', 'nested/'])}.gitignore`),
      () => call('write_file', { path: path(NAMES), content: text(), createDirectories: true }),
      () => call('move_file', { source: path(NAMES), destination: path(NAMES) }),
      () => call('delete_path', { path: path(NAMES), recursive: true }),
      () => skipTime(2 * MINUTE),
      ...(git ? inGit : []),
    ];
    async function save() {
      saved.push({ id: (await workspace.checkpoint()).id, state: record(setup) });
      if (saved.length > 12) await workspace.forget(saved.splice(below(6), 1)[0].id);
      return saved.at(-1);
    }

    async function restore({ id, state: then }) {
      const was = record(setup);
      const dry = await workspace.restore(id, { dryRun: true });
      const { redo, files, ...outcome } = await workspace.restore(id);
      const [now, skipped] = [record(setup), (outcome.skipped ?? []).map(named)];
      assert.deepEqual([dry.files.map(named), dry.skipped], [files.map(named), outcome.skipped]);
      checkBroughtBack(then, was, now, skipped);
      checkAccountedFor(then, was, now, skipped, spared);
      spared.push(...skipped);
      const again = await workspace.restore(id);
      await workspace.forget(again.redo);
      assert.deepEqual([again.files, record(setup).disk], [[], now.disk], 'a second restore changed something');
      if (chance(0.3)) {
        const skippedByRedo = ((await workspace.restore(redo)).skipped ?? []).map(named);
        checkBroughtBack(was, now, record(setup), skippedByRedo, (path) => was.files.has(path));
        spared.push(...skippedByRedo);
      }
      counts.restores++;
    }

    async function undo(from, to) {
      const was = record(setup);
      const { expected, isCertain } = expectedOfUndo(from.state, to.state, was, merge);
      const clashes = [...expected].filter(([, value]) => value === CLASH).map(([path]) => path);
      const outcome = await workspace.undo(from.id, to.id).catch((error) => error);
      const now = record(setup);
      if (outcome instanceof Error) {
        assert.deepEqual([outcome.reason, now.disk], ['conflict', was.disk], outcome.message);
        const listed = outcome.details.files.map((file) => named(typeof file === 'string' ? { path: file } : file));
        assert.deepEqual(isCertain ? listed : listed.filter((path) => clashes.includes(path)), clashes.sort());
        counts.clashes++;
        return;
      }
      for (const [path, value] of expected) assert.equal(now.disk.get(path), value, path);
      for (const path of [...was.files.keys()].filter((path) => !from.state.disk.has(path) && !to.state.disk.has(path)))
        assert.equal(now.disk.get(path), was.disk.get(path), `${path} is later work`);
      spared.push(...(outcome.skipped ?? []).map(named));
      counts.merges += ![from.state, was].some(({ disk }) => disk.get('story') === now.disk.get('story'));
    }

    const turn = async (most) => {
      for (const change of many(most, () => pick(changes))) await change();
    };
    await save();
    for (let step = 0; step < STEPS; step += 8) {
      await turn(8);
      if (chance(0.6)) await restore(chance(0.6) ? saved.at(-1) : pick(saved));
      const from = await save();
      if (chance(0.5)) continue;
      editStory();
      await turn(2);
      const to = await save();
      for (let edits = 1 + below(chance(0.3) ? 20 : 2); edits > 0; edits--) editStory();
      await turn(2);
      await undo(from, to);
    }
    t.diagnostic(JSON.stringify(counts));
    assert.ok(
      Object.values(counts).every((count) => count > 0),
      JSON.stringify(counts),
    );
  });
}
