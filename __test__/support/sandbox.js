import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createMakaioIgnoreProvider, filesystemToolset, openWorkspace } from '@makaio/tools-filesystem';

export const { tools } = filesystemToolset;
export const unixOnly = { skip: process.platform === 'win32' };
export const linuxOnly = { skip: process.platform !== 'linux' };

/** With this set, every sandbox's files start in the lower layer of an overlay. */
export const isOnOverlay = process.env.TEST_ON_OVERLAY === '1';

export const link = (target) => ({ link: target });
export const FIFO = { fifo: true };
export const FOLDER = { folder: true };
/** A string of bytes, one for each character. */
export const raw = (text) => Buffer.from(text, 'latin1');
export const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

export function plant(root, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(root, name);
    fs.mkdirSync(content === FOLDER ? path : dirname(path), { recursive: true });
    if (content === FIFO) execFileSync('mkfifo', [path]);
    else if (typeof content.link === 'string') fs.symlinkSync(content.link, path);
    else if (content !== FOLDER) fs.writeFileSync(path, content);
  }
}

/** Everything under `root`, as the bytes of each file and the target of each link. */
export function snapshot(root, { skip = [], modes = false, folders = true } = {}, prefix = '', found = {}) {
  for (const entry of fs.readdirSync(join(root, prefix), { withFileTypes: true })) {
    if (skip.includes(entry.name)) continue;
    const [name, path] = [prefix + entry.name, join(root, prefix, entry.name)];
    if (entry.isDirectory()) {
      if (folders) found[name] = FOLDER;
      snapshot(root, { skip, modes, folders }, `${name}/`, found);
    } else if (entry.isSymbolicLink()) found[name] = link(fs.readlinkSync(path));
    else if (!entry.isFile()) found[name] = FIFO;
    else
      found[name] = (modes && fs.statSync(path).mode & 0o100 ? 'executable: ' : '') + fs.readFileSync(path, 'latin1');
  }
  return found;
}

// Windows may keep a folder while a workspace in it is open, and a test's hooks close those last.
const removedAtExit = [];
process.on('exit', () => {
  for (const folder of removedAtExit) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

export function temporaryFolder(t) {
  const folder = fs.realpathSync.native(fs.mkdtempSync(join(tmpdir(), 'makaio-fs-')));
  if (unixOnly.skip) removedAtExit.push(folder);
  // Node cannot remove a tree that is deeper than the longest path.
  else t.after(() => execFileSync('rm', ['-rf', folder]));
  return folder;
}

/** Mounts an overlay, as a container has, over the lower layer that `prepare` fills. It needs root. */
export function overlay(t, prepare) {
  let merged;
  // Hooks run in the order that they were added, so this comes before the folder is removed.
  t.after(() => execFileSync('umount', ['--lazy', merged]));
  const base = temporaryFolder(t);
  merged = join(base, 'merged');
  plant(base, { lower: FOLDER, upper: FOLDER, work: FOLDER, merged: FOLDER });
  fs.chmodSync(base, 0o755);
  prepare(join(base, 'lower'));
  const layers = ['lower', 'upper', 'work'].map((layer) => `${layer}dir=${join(base, layer)}`);
  execFileSync('mount', [
    '-t',
    'overlay',
    'overlay',
    '-o',
    [...layers, 'redirect_dir=off', 'index=off'].join(),
    merged,
  ]);
  return merged;
}

/** An allowed folder `root` holding `files`, beside a folder `outside` that holds `secret`. */
export function sandbox(t, files = {}, rootName = 'R', isLower = isOnOverlay) {
  const plantAll = (base) => {
    plant(base, { [rootName]: FOLDER, 'outside/secret': 'SECRET' });
    plant(join(base, rootName), files);
  };
  const base = isOnOverlay ? overlay(t, isLower ? plantAll : () => {}) : temporaryFolder(t);
  if (!isLower) plantAll(base);
  const [root, outside] = [join(base, rootName), join(base, 'outside')];
  const within = (constraints, rest = {}) => {
    const context = { cwd: root, constraints: { allowedDirectories: [root], ...constraints }, ...rest };
    return {
      ...callsIn(context),
      base,
      root,
      outside,
      path: (name) => join(root, name),
      read: (name, encoding = 'utf8') => fs.readFileSync(join(root, name), encoding),
      with: (more, other) => within({ ...constraints, ...more }, { ...rest, ...other }),
      async withRules(globalIgnorePath = null) {
        const fileAccessRules = await createMakaioIgnoreProvider({ globalIgnorePath })(context.cwd);
        return within({ ...constraints, fileAccessRules }, rest);
      },
      /** The native rules, and the same rules behind a JS function. */
      async withEachKindOfRules(globalIgnorePath) {
        const native = await this.withRules(globalIgnorePath);
        const isDenied = (path) => native.context.constraints.fileAccessRules.isDenied(path);
        return [native, native.with({ fileAccessRules: { isDenied } })];
      },
    };
  };
  return within({});
}

/** For a test that renames folders itself, which an overlay allows only in its upper layer. */
export const renamableSandbox = (t, files) => sandbox(t, files, 'R', false);

/** A workspace that closes when the test ends. */
export async function opened(t, directory, options) {
  const workspace = await openWorkspace(directory, options);
  t.after(() => workspace.close());
  return workspace;
}

export function callsIn(context) {
  const call = (name, input) => tools[name].execute(input, context);
  return {
    context,
    call,
    async ok(name, input) {
      const result = await call(name, input);
      assert.ok(result.success, `${name} failed: ${result.error?.message}`);
      assert.deepEqual(tools[name].outputSchema.parse(result.data), result.data);
      return result.data;
    },
    /** `expected` is a code or a reason. */
    async fails(name, input, expected, message = /./) {
      const { success, error } = await call(name, input);
      assert.equal(success, false, `${name} should fail with ${expected}: ${JSON.stringify(input)?.slice(0, 200)}`);
      assert.ok([error.code, error.details.reason].includes(expected), `not ${expected}: ${JSON.stringify(error)}`);
      assert.match(error.message, message);
      return error;
    },
  };
}

export const jsonBytes = (data) => Buffer.byteLength(JSON.stringify({ success: true, data }));
