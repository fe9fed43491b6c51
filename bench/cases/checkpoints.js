// The peer is what agents use today: a hidden git repository of their own over the same files.

import fs from 'node:fs';
import { join } from 'node:path';
import { openWorkspace } from '@makaio/tools-filesystem';
import { appendLine, filesToChange } from '../inputs.js';
import { git, gitEnv, scratch, spawned, tree } from '../workbench.js';

const PEER = 'shadow git';
const CHANGED = 25;

function shadowOf(root, folder) {
  git(root, 'init', '-q', '--bare', folder);
  const env = { ...gitEnv, GIT_DIR: folder, GIT_WORK_TREE: root };
  const run = async (...args) => (await spawned('git', args, { cwd: root, env })).trim();
  return { run, save: () => run('add', '-A').then(() => run('write-tree')) };
}

function megabytesIn(folder) {
  const stats = fs.readdirSync(folder, { recursive: true }).map((name) => fs.lstatSync(join(folder, name)));
  return stats.reduce((sum, stat) => sum + stat.blocks * 512, 0) / 1e6;
}

/** A copy of a tree's files. */
function withoutRepository(size) {
  const [root, copy] = [tree(size), scratch()];
  for (const name of git(root, 'ls-files', '-z').split('\0').filter(Boolean)) {
    fs.mkdirSync(join(copy, name, '..'), { recursive: true });
    fs.cpSync(join(root, name), join(copy, name), { verbatimSymlinks: true });
  }
  return copy;
}

const MOST_OF_SHADOW = 60;
const MOST_FOR_SECOND = 5;

/** What a first checkpoint takes beside the peer's, and what one of a second checkout adds. */
async function diskUse(size, stateRoot, shadow, hasRepository) {
  const [ours, theirs] = [stateRoot, shadow].map(megabytesIn);
  const share = (part, whole, most) =>
    `${((100 * part) / whole).toFixed(1)}%${100 * part > most * whole ? ' **missed**' : ''}`;
  const note = `${ours.toFixed(0)} MB on disk, ${share(ours, theirs, MOST_OF_SHADOW)} of ${theirs.toFixed(0)} MB`;
  if (!hasRepository) return note;
  await (await openWorkspace(withoutRepository(size), { stateRoot })).checkpoint();
  return `${note}. A second workspace adds ${share(megabytesIn(stateRoot) - ours, ours, MOST_FOR_SECOND)}`;
}

const first = (size, hasRepository) => ({
  name: `checkpoint ${size}, first, ${hasRepository ? 'of a clean checkout' : 'with no repository'}`,
  targets: { [PEER]: hasRepository ? 6 : 2 },
  mostMegabytes: 150,
  leastRounds: size === 'large' ? 1 : 3,
  setUp() {
    const [root, state] = [hasRepository ? tree(size) : withoutRepository(size), scratch()];
    const [stateRoot, shadow, notes] = [join(state, 'ours'), join(state, 'shadow'), []];
    const [name] = filesToChange(tree(size), 1);
    return {
      before: (who) => fs.rmSync(who === 'ours' ? stateRoot : shadow, { recursive: true, force: true }),
      async ours() {
        const workspace = await openWorkspace(root, { stateRoot });
        return { workspace, ...(await workspace.checkpoint()) };
      },
      [PEER]: () => shadowOf(root, shadow).save(),
      /** Each side gives one file back. The tests check the rest. */
      async comparable(result, who) {
        if (who !== 'ours') notes.push(await diskUse(size, stateRoot, shadow, hasRepository));
        if (who !== 'ours') return git(root, '--git-dir', shadow, 'show', `${result}:${name}`);
        fs.rmSync(join(root, name));
        await result.workspace.restore(result.id);
        return fs.readFileSync(join(root, name), 'utf8');
      },
      notes,
    };
  },
});

/** Both sides have saved the tree once. `job` gets them, with the ids of that and the files to change. */
const later = (size, name, target, job, treeOf = tree) => ({
  name: `checkpoint ${size}, ${name}`,
  targets: { [PEER]: target },
  hasNoMemory: true,
  leastRounds: 15,
  async setUp() {
    const [root, state] = [await treeOf(size), scratch()];
    const names = filesToChange(root, CHANGED);
    const workspace = await openWorkspace(root, { stateRoot: join(state, 'ours') });
    // Starting from the repository's own objects and index spares the peer its slow first save.
    const shadow = shadowOf(root, join(state, 'shadow'));
    fs.writeFileSync(join(state, 'shadow/objects/info/alternates'), join(root, '.git/objects'));
    fs.copyFileSync(join(root, '.git/index'), join(state, 'shadow/index'));
    if (name.includes('live')) await workspace.index();
    const [{ id }, treeId] = [await workspace.checkpoint(), await shadow.save()];
    return { before: () => appendLine(root, names), ...job({ root, names, workspace, shadow, id, treeId }) };
  },
});

/** A clone whose files are seconds old, in the system's memory or on the disk. */
const cloned = (isInMemory) => async (size) => {
  const root = scratch(isInMemory ? '/dev/shm' : undefined);
  git(root, 'clone', '-q', tree(size), '.');
  // Neither side trusts a file that was written in this very moment.
  await new Promise((resolve) => setTimeout(resolve, 1100));
  return root;
};

const again = ({ workspace, shadow, id, treeId }) => ({
  ours: () => workspace.checkpoint(),
  [PEER]: shadow.save,
  comparable: async (result, who) =>
    who === 'ours'
      ? (await workspace.changes(id, { to: result.id })).files.map(({ path }) => path)
      : (await shadow.run('diff-tree', '-r', '--name-only', treeId, result)).split('\n'),
});

const changes = ({ workspace, shadow, id, treeId }) => ({
  ours: async () => (await workspace.changes(id)).patch,
  // New files are missed unless they are added first.
  [PEER]: () => shadow.run('add', '-A').then(() => shadow.run('diff', '--cached', treeId)),
  comparable: (patch) => patch.match(/^diff --git .*/gm),
});

const restore = ({ root, names, workspace, shadow, id, treeId }) => ({
  ours: () => workspace.restore(id),
  // It too saves what it replaces, and deletes what is new.
  [PEER]: () => shadow.save().then(() => shadow.run('read-tree', '--reset', '-u', treeId)),
  comparable: () => names.map((name) => fs.readFileSync(join(root, name), 'latin1')),
});

/** After a turn that has deleted every file. */
const restoreAll = (size) => ({
  name: `checkpoint ${size}, restore of every file`,
  targets: { [PEER]: null },
  mostMegabytes: 300,
  leastRounds: 1,
  async setUp() {
    const [root, state] = [withoutRepository(size), scratch()];
    const workspace = await openWorkspace(root, { stateRoot: join(state, 'ours') });
    const shadow = shadowOf(root, join(state, 'shadow'));
    const [{ id }, treeId] = [await workspace.checkpoint(), await shadow.save()];
    return {
      before: () => spawned('sh', ['-c', 'rm -rf ./*'], { cwd: root }),
      ...restore({ root, names: filesToChange(tree(size), CHANGED), workspace, shadow, id, treeId }),
    };
  },
});

export default ['medium', 'large'].flatMap((size) => [
  first(size, true),
  first(size, false),
  later(size, `${CHANGED} files changed`, 2, again),
  later(size, `${CHANGED} files changed, live`, size === 'large' ? 50 : 20, again),
  later(size, `${CHANGED} files changed, in a new clone`, 2, again, cloned(false)),
  ...(size === 'medium' ? [later(size, `${CHANGED} files changed, on tmpfs`, 2, again, cloned(true))] : []),
  later(size, 'changes', 2, changes),
  later(size, `restore of ${CHANGED} files`, 2, restore),
  restoreAll(size),
]);
