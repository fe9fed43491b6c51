// Trees and peers, fetched once into a folder outside the checkout.

import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { npm } from '../scripts/run.js';

export const home = process.env.BENCH_HOME ?? join(homedir(), '.cache', 'makaio-fs-bench');

const PEERS = [
  'fdir@6.5.0',
  'sharp@0.35.6',
  '@oh-my-pi/pi-natives-linux-x64@18.2.11',
  '@parcel/watcher@2.5.1',
  '@ff-labs/fff-node@0.11.0',
  '@modelcontextprotocol/server-filesystem@2026.8.31',
];
const PROJECT = [
  'eslint@9.30.0',
  'jest@29.7.0',
  'webpack@5.99.9',
  'typescript@5.8.3',
  'rxjs@7.8.2',
  'lodash@4.17.21',
  'date-fns@3.6.0',
];

const quiet = { stdio: ['ignore', 'ignore', 'inherit'] };
export const gitEnv = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

export function git(cwd, ...args) {
  const identity = ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', '-c', 'gc.auto=0'];
  return execFileSync('git', [...identity, ...args], { cwd, env: gitEnv, encoding: 'utf8', maxBuffer: 2 ** 30 });
}

/** Makes a folder once. An interrupted attempt is started over. */
function once(name, make) {
  const folder = join(home, name);
  if (!fs.existsSync(`${folder}.ready`)) {
    console.error(`Preparing ${folder}`);
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder, { recursive: true });
    make(folder);
    fs.writeFileSync(`${folder}.ready`, '');
  }
  return folder;
}

function install(cwd, packages) {
  fs.writeFileSync(join(cwd, 'package.json'), '{ "private": true }\n');
  npm(['install', '--ignore-scripts', '--loglevel=error', ...packages], { cwd, ...quiet });
}

function unpack(cwd, archive) {
  execFileSync('tar', ['xf', archive, '--strip-components=1'], { cwd });
  fs.rmSync(join(cwd, archive));
}

const TREES = {
  small(cwd) {
    npm(['pack', '--loglevel=error', 'zod@4.1.12'], { cwd, ...quiet });
    unpack(cwd, 'zod-4.1.12.tgz');
  },
  medium: (cwd) => install(cwd, PROJECT),
  large(cwd) {
    if (process.env.BENCH_LINUX_TARBALL) fs.copyFileSync(process.env.BENCH_LINUX_TARBALL, join(cwd, 'linux.tar.xz'));
    else {
      const fetch = 'apt-get download linux-source-6.1 && dpkg-deb --fsys-tarfile *.deb';
      execFileSync('sh', ['-c', `${fetch} | tar xO ./usr/src/linux-source-6.1.tar.xz > linux.tar.xz && rm *.deb`], {
        cwd,
        ...quiet,
      });
    }
    unpack(cwd, 'linux.tar.xz');
    // Debian's packaging ignores the whole tree.
    const ignore = join(cwd, '.gitignore');
    fs.writeFileSync(ignore, fs.readFileSync(ignore, 'utf8').replace(/^(\/\*|!\/debian\/)$/gm, ''));
  },
};

/** A real tree, committed to git and packed. */
export function tree(size) {
  return once(size, (folder) => {
    TREES[size](folder);
    git(folder, 'init', '-q', '-b', 'main');
    git(folder, '-c', 'core.looseCompression=0', 'add', '-A');
    git(folder, 'commit', '-q', '-m', 'Import');
    git(folder, 'repack', '-adqF', '--window=0');
  });
}

/** The folder of a peer's package. Each peer is installed apart from this one. */
export function peer(name) {
  const spec = PEERS.find((candidate) => candidate.startsWith(`${name}@`));
  return join(
    once(`peer-${spec.replace('/', '-')}`, (folder) => install(folder, [spec])),
    'node_modules',
    name,
  );
}

export const requirePeer = (name, file = '') => createRequire(import.meta.url)(join(peer(name), file));

export const importPeer = (name, file) => import(pathToFileURL(join(peer(name), file)));

/** Starts a program without blocking, as a host would, and returns what it prints. */
export function spawned(program, args, { input, ...options }) {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, {
      env: gitEnv,
      ...options,
      stdio: [input ? 'pipe' : 'ignore', 'pipe', 'inherit'],
    });
    const chunks = [];
    child.stdin?.end(input);
    child.stdout.on('data', (chunk) => chunks.push(chunk));
    child.on('error', reject);
    child.on('close', (status) =>
      status === 0 ? resolve(Buffer.concat(chunks).toString()) : reject(new Error(`${program} exited with ${status}`)),
    );
  });
}

/** The one named by `RIPGREP`, or else conda-forge's build. */
export function ripgrep() {
  const create = (folder) =>
    execFileSync('micromamba', ['create', '-qy', '-p', join(folder, 'env'), '-c', 'conda-forge', 'ripgrep=15'], quiet);
  return process.env.RIPGREP ?? join(once('peer-ripgrep', create), 'env', 'bin', 'rg');
}

/** An empty folder that goes when the process ends. */
export function scratch(parent = home) {
  fs.mkdirSync(parent, { recursive: true });
  const folder = fs.mkdtempSync(join(parent, 'scratch-'));
  process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}
